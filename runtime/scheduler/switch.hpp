#pragma once

// Leaving one fiber for the next. The leaver picks the successor and jumps straight to it; the arriving side
// stores the leaver's context, and only from then on can anybody resume the leaver. A worker stays inside its
// lease from before the pick until the successor has arrived.

#include "runtime/scheduler/scheduler.hpp"
#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {

/// Where every fiber's stack begins. It never returns, which alone would have GCC optimise it for size.
[[gnu::hot]] void fiber_entry(Arrival transfer) noexcept;

/// Enters the lease from a fiber.
inline Processor* enter_scheduler(Worker& worker) noexcept {
  Processor* processor = worker.lease.enter();
  if (processor == nullptr) [[unlikely]]
    worker.scheduler.refuse_if_inherited();
  return processor;
}

/// Whether the worker may pick a successor itself, or has to ask its home context.
inline bool may_pick(Worker& worker, Processor* processor) noexcept {
  if (processor == nullptr || processor->tick() || worker.is_asked()) [[unlikely]]
    return false;
  return true;
}

inline bool can_start_directly(const Worker& worker, ResumePoint point) noexcept {
  return point.is_direct_start() && !worker.scheduler.throttle.engaged();
}

/// From inside the lease: takes `fiber` off the processor's queue, if it is the newest fresh one. Woken
/// fibers that it passes get their turn at the next review.
[[gnu::always_inline]] inline bool take_if_newest(Worker& worker, Processor* processor,
                                                  Fiber& fiber) noexcept {
  return may_pick(worker, processor) && processor->is_newest(fiber) &&
         can_start_directly(worker, fiber.resume_point.load(relaxed)) && processor->take_newest() != nullptr;
}

[[gnu::always_inline]] inline void set_running(Worker& worker, Fiber& fiber) noexcept {
  fiber.resume_point.store(ResumePoint::absent(), relaxed);
  worker.running.store(&fiber, relaxed);
}

/// Leaves `successor`, if there is one, to the home context.
[[gnu::always_inline]] inline Context home_context(Worker& worker, Fiber* successor) noexcept {
  worker.chosen = successor;
  worker.running.store(nullptr, relaxed);
  return worker.home.load(relaxed).context();
}

/// The context to jump to, so that `successor` runs; with null, so that the home context finds a fiber.
[[gnu::always_inline]] inline Context context_for(Worker& worker, Fiber* successor) noexcept {
  if (successor != nullptr) [[likely]] {
    const ResumePoint point = successor->resume_point.load(acquire);  // Pairs with arrive().
    if (point.is_direct_context()) [[likely]] {
      set_running(worker, *successor);
      return point.context();
    }
    if (can_start_directly(worker, point) && worker.supplies.has_plain_stack()) {
      set_running(worker, *successor);
      successor->stack = worker.supplies.take_stack();
      return make_context(successor->stack.top, worker.scheduler.settings.stack_size, fiber_entry);
    }
  }
  return home_context(worker, successor);
}

/// The first thing after any jump. Gives the worker that the caller now runs on.
inline Worker& arrive(Arrival transfer) noexcept {
  Worker& worker = *static_cast<Worker*>(transfer.data);
  worker.leaving->store(ResumePoint::at(transfer.fctx), release);  // Publishes the stack to context_for().
  return worker;
}

/// suspend() for a fiber that is supervised, or is throwing or handling an exception.
void suspend_via_home(Worker& worker, Fiber& fiber, Fiber* successor) noexcept;

/// From inside the lease: switches from the running `fiber`, which is queued or waiting, to `successor`.
/// Returns outside the lease, perhaps on another worker.
[[gnu::always_inline]] inline void suspend(Worker& worker, Fiber& fiber, Fiber* successor) noexcept {
  if (fiber.supervised || worker.thread_state.has_exceptions()) [[unlikely]]
    return suspend_via_home(worker, fiber, successor);
  const int error_number = worker.thread_state.error_number();
  worker.leaving = &fiber.resume_point;
  Worker& resumer = arrive(jump(context_for(worker, successor), &worker));
  resumer.thread_state.error_number() = error_number;
  resumer.lease.leave();
}

}  // namespace ramie::detail
