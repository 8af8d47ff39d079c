#pragma once

// The wait protocol of detail/waiter.hpp, as far as it is inlined into the runtime's own waits.

#include <ramie/detail/scope.hpp>
#include <ramie/detail/wait_queue.hpp>

#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/scheduler/observe.hpp"
#include "runtime/scheduler/switch.hpp"

namespace ramie::detail {

/// The running fiber, which is `unlinked`: lets the cancellation of any of its callers reach it.
void link_to_callers(Fiber& fiber) noexcept;

/// Whether a cancellation of the scope at depth 0 has reached the fiber.
inline bool cancellation_arrived(const Fiber& fiber, const Scheduler& scheduler) noexcept {
  // Both pair with WaitState::open().
  return fiber.cancel_requested.load(seq_cst) || scheduler.stage.load(seq_cst) != Scheduler::Stage::running;
}

/// The running fiber: whether the scope at depth 0 is cancelled.
inline bool root_cancelled(Fiber& fiber, const Scheduler& scheduler) noexcept {
  if (fiber.unlinked) [[unlikely]]
    link_to_callers(fiber);
  return cancellation_arrived(fiber, scheduler);
}

/// Whether the fiber has no scope but its own, is not unwinding, and holds no pthread lock.
inline bool is_plain(const Fiber& fiber, const Worker& worker) noexcept {
  return fiber.scope == nullptr && (worker.thread_state.uncaught_exceptions() | fiber.thread_locks) == 0;
}

/// Waiter::begin() for a fiber that is_plain().
inline void begin_plain(const Worker& worker, Fiber& fiber, const WaitReason& why) noexcept {
  fiber.reason.store(&why, relaxed);
  if (fiber.ownership == Ownership::detached && why.cancellable) {
    fiber.state.open_lightly();
    worker.scheduler.barrier.light();  // Pairs with Scheduler::cancel_all().
  } else {
    fiber.state.open(why.cancellable ? 0 : WaitState::uncancellable);
  }
}

/// The rest of park_fiber(), from inside the lease.
WaitStatus park_with_timer(Worker& worker, Processor* processor, Fiber& fiber, TimePoint deadline) noexcept;

/// Switches away from a fiber whose wait is open, until its claimer or its deadline makes it runnable.
[[gnu::always_inline]] inline WaitStatus park_fiber(Worker& worker, Fiber& fiber,
                                                    TimePoint deadline) noexcept {
  Processor* processor = enter_scheduler(worker);
  if (deadline != no_deadline) [[unlikely]]
    return park_with_timer(worker, processor, fiber, deadline);
  suspend(worker, fiber, may_pick(worker, processor) ? processor->take() : nullptr);
  return fiber.state.status();
}

/// Waiter::park() for a fiber that is_plain().
[[gnu::always_inline]] inline WaitStatus park_plain(Worker& worker, Fiber& fiber, const WaitReason& why,
                                                    TimePoint deadline) noexcept {
  if (root_cancelled(fiber, worker.scheduler) || deadline <= TimePoint{}) [[unlikely]] {
    if (why.cancellable && root_cancelled(fiber, worker.scheduler) &&
        fiber.state.claim(WaitStatus::cancelled)) {
      return WaitStatus::cancelled;
    }
    if (deadline <= TimePoint{} && fiber.state.claim(WaitStatus::timed_out)) return WaitStatus::timed_out;
  }
  return park_fiber(worker, fiber, deadline);
}

/// Null on a plain thread, and in a worker's home context.
inline Fiber* fiber_on(const Worker* worker) noexcept {
  return worker != nullptr ? worker->running_fiber() : nullptr;
}

struct Waited {
  Waiter& waiter;
  WaitStatus status;
};

/// begin(), `publish(waiter)` and park() on the current waiter.
[[gnu::always_inline]] inline Waited wait_once(const WaitReason& why, TimePoint deadline,
                                               auto publish) noexcept {
  Worker* worker = Worker::current();
  if (Fiber* fiber = fiber_on(worker); fiber != nullptr && is_plain(*fiber, *worker)) [[likely]] {
    begin_plain(*worker, *fiber, why);
    publish(*fiber);
    return {*fiber, park_plain(*worker, *fiber, why, deadline)};
  }
  Waiter& self = Waiter::current();
  self.begin(why);
  publish(self);
  return {self, self.park(deadline)};
}

/// WaitQueue::wait() as far as settle(), entered with `lock` held.
[[gnu::always_inline]] inline WaitResult wait_in_queue(WaitQueue& queue, SpinLock& lock,
                                                       const WaitReason& why, TimePoint deadline,
                                                       void* payload, std::uint32_t note,
                                                       QueueEnd end) noexcept {
  const auto [self, status] = wait_once(why, deadline, [&](Waiter& waiter) __attribute__((always_inline)) {
    waiter.node.waiter = &waiter;
    waiter.node.data = payload;
    waiter.node.note = note;
    queue.push(waiter.node, end);
    lock.unlock();
  });
  return {status, status == WaitStatus::woken ? self.node.note : note};
}

/// Waiter::wake().
[[gnu::always_inline]] inline void wake_waiter(Waiter& waiter) noexcept {
  if (!waiter.is_fiber) [[unlikely]]
    return ThreadWaiter::of(waiter).unblock();
  Fiber& fiber = Fiber::of(waiter);
  observe_wake(fiber);
  prefetch_lines(fiber.resume_point.load(relaxed).context(), lines_to_resume);
  Worker* worker = Worker::current();
  if (fiber_on(worker) != nullptr && fiber.scheduler.load(relaxed) == &worker->scheduler &&
      fiber.pinned_to == nullptr) [[likely]] {
    Processor* processor = worker->lease.enter();
    if (processor != nullptr) [[likely]]
      processor->push_woken(fiber);
    worker->lease.leave();
    if (processor != nullptr) [[likely]]
      return worker->scheduler.offer_work();
  }
  Scheduler::inject(fiber);
}

/// Gives a draft its body and makes it live, without queueing it.
[[gnu::always_inline]] inline void prepare_launch(Fiber& fiber, FiberCell::Body body,
                                                  Ownership ownership) noexcept {
  fiber.body = body;
  fiber.ownership = ownership;
  fiber.supervised = false;
  if (!fiber.resume_point.load(relaxed).is_direct_start() && fiber.scheduler.load(relaxed)->supervise_all)
      [[unlikely]] {
    observe_launch(fiber);
  }
  fiber.phase.store(Fiber::Phase::live, release);
}

/// Keeps the running fiber on its thread until as many calls of unpin().
void pin(Worker& worker, Fiber& fiber) noexcept;
void unpin(Worker& worker, Fiber& fiber) noexcept;

/// Around a switch away from a fiber that holds pthread locks: its thread is kept for it.
void reserve_thread(Worker& worker, Fiber& fiber) noexcept;
void unreserve_thread(Worker& worker, Fiber& fiber) noexcept;

/// Lets other fibers run. It is no cancellation point.
void yield_fiber(Worker& worker, Fiber& fiber) noexcept;

}  // namespace ramie::detail
