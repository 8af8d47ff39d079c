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
  std::size_t computing = scheduler.throttle.hogs();
  if (computing == 0) return false;
  for (const auto& processor : scheduler.processors) {
    const Worker* holder = processor->holder.load(acquire);
    if (holder != nullptr && holder->running_fiber() != nullptr && holder->hog.load(relaxed) == nullptr) {
      ++computing;
    }
  }
  return computing > scheduler.settings.procs;  // The caller is among them.
}

}  // namespace ramie::detail
