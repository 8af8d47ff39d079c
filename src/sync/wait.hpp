#pragma once

#include <ramie/detail/wait_queue.hpp>

namespace ramie::detail {

/// A wait that is a cancellation point. False if the deadline came first.
inline bool wait_or_throw(WaitQueue& queue, Locked& locked, const WaitReason& why,
                          Clock::time_point deadline = no_deadline) {
  const WaitStatus status = queue.wait(locked, why, deadline).status;
  if (status == WaitStatus::woken) return true;
  locked.unlock();
  if (status == WaitStatus::cancelled) throw_cancelled();
  return false;
}

}  // namespace ramie::detail
