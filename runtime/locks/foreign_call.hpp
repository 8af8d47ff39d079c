#pragma once

// What an interposed libc function must know before it parks. Its caller did not expect to: it may be the
// runtime itself or a signal handler, and it may have kept the address of a thread_local, so it is pinned.

#include <ctime>

#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {

/// Set by ramie::hooks. It keeps the standard library's waits from blocking a thread that fibers are pinned
/// to, so pinning a fiber cannot cause a deadlock, and is cheaper than giving it a thread.
inline constinit Atomic<bool> hooks_linked{false};

/// Whether blocking the thread would hold up a fiber other than the running one.
inline bool has_neighbours(const Worker& worker) noexcept {
  return worker.residents > (worker.running_fiber()->pins != 0 ? 1U : 0U);
}

/// Whether the calling thread runs a fiber, outside the scheduler and any BlockInPlace.
bool is_in_fiber_code() noexcept;

/// is_in_fiber_code(), and not in a signal handler or a child of fork(). It costs a system call.
bool can_park_here() noexcept;

/// can_park_here(), and a wait for another thread should park the fiber rather than block its thread.
bool should_park_here() noexcept;

/// While it lives, interposed calls block the thread: for libc functions that hold locks of their own.
class [[nodiscard]] BlockInPlace {
 public:
  BlockInPlace() noexcept;
  BlockInPlace(const BlockInPlace&) = delete;
  BlockInPlace& operator=(const BlockInPlace&) = delete;
  ~BlockInPlace();

 private:
  bool outer_;
};

/// Whether the nanoseconds are in range.
inline bool is_valid(const timespec& time) noexcept {
  return time.tv_nsec >= 0 && time.tv_nsec < 1'000'000'000;
}

/// Whether libc would take `length` for a sleep or a poll. Null stands for no limit.
inline bool is_valid_length(const timespec* length) noexcept {
  return length == nullptr || (is_valid(*length) && length->tv_sec >= 0);
}

/// Whether pthread's timed functions would take `time` on `clock`. Null stands for no limit.
inline bool is_valid_deadline(clockid_t clock, const timespec* time) noexcept {
  return (time == nullptr || is_valid(*time)) && (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC);
}

/// A valid `length` as a Timeout.
Timeout to_timeout(const timespec& length) noexcept;

/// When, by Ramie's Clock, `clock` will read a valid `time`; for null, never.
TimePoint to_deadline(clockid_t clock, const timespec* time) noexcept;

}  // namespace ramie::detail
