#pragma once

// What a parallel loop asks the scheduler before it adds a lane. The answers are hints.

#include "runtime/scheduler/scheduler.hpp"
#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {

/// Neither parked nor queued.
inline bool is_on_a_thread(const Fiber& fiber) noexcept {
  return fiber.resume_point.load(relaxed).is_absent();
}

/// A fiber only. Whether as many other fibers compute as there are processors, which can be so because one
/// that overruns its slice keeps its thread.
inline bool cores_are_taken() noexcept {
  const Worker& self = *Worker::current();
  const Scheduler& scheduler = self.scheduler;
  if (scheduler.throttle.hogs() == 0) return false;
  std::size_t computing = 0;
  for (const auto& processor : scheduler.processors) {
    const Worker* holder = processor->holder.load(acquire);
    if (holder != nullptr && holder->running_fiber() != nullptr && holder->hog.load(acquire) == nullptr) {
      ++computing;
    }
  }
  // Counted last, so that one which becomes a hog meanwhile is not missed. The caller is among them all.
  return computing + scheduler.throttle.hogs() > scheduler.settings.procs;
}

}  // namespace ramie::detail
