#include "runtime/scheduler/wait.hpp"

#include <algorithm>

#include <ramie/detail/wait_queue.hpp>
#include <ramie/sleep.hpp>

#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/os/syscall.hpp"

namespace ramie::detail {
namespace {

Scope::Reach reach_of(Waiter& waiter, const WaitReason& why) noexcept {
  return why.cancellable ? Scope::reach(waiter, waiter.scope)
                         : Scope::Reach{WaitState::uncancellable, no_deadline, false};
}

[[gnu::always_inline]] inline void requeue_and_switch(Worker& worker, Fiber& fiber) noexcept {
  Processor* processor = enter_scheduler(worker);
  Fiber* successor = nullptr;
  if (may_pick(worker, processor)) [[likely]] {
    successor = processor->take();
    if (successor == nullptr) return worker.lease.leave();
  }
  if (processor != nullptr && fiber.pinned_to == nullptr) [[likely]] {
    processor->push_yielder(fiber, context_after_jump());
  } else {
    Scheduler::inject(fiber);
  }
  suspend(worker, fiber, successor);
}

}  // namespace

WaitStatus park_with_timer(Worker& worker, Processor* processor, Fiber& fiber, TimePoint deadline) noexcept {
  Timers& timers = worker.scheduler.timers;
  const std::size_t heap = worker.timer_heap;
  timers.arm(heap, fiber, deadline);
  suspend(worker, fiber, may_pick(worker, processor) ? processor->take() : nullptr);
  const WaitStatus status = fiber.state.status();
  if (status != WaitStatus::timed_out) timers.disarm(heap, fiber);
  return status;
}

Waiter& Waiter::current() noexcept {
  if (Fiber* fiber = fiber_on(Worker::current())) [[likely]]
    return *fiber;
  return ThreadWaiter::of_this_thread();
}

void Waiter::begin(const WaitReason& why) noexcept {
  if (is_fiber) {
    Worker& worker = *Worker::current();
    Fiber& fiber = Fiber::of(*this);
    if (is_plain(fiber, worker)) return begin_plain(worker, fiber, why);
    if (fiber.thread_locks != 0) reserve_thread(worker, fiber);
  }
  reason.store(&why, relaxed);
  state.open(reach_of(*this, why).depth);
}

WaitStatus Waiter::park(TimePoint deadline) noexcept {
  const WaitReason& why = *reason.load(relaxed);
  Worker* worker = is_fiber ? Worker::current() : nullptr;
  if (is_fiber && is_plain(Fiber::of(*this), *worker))
    return park_plain(*worker, Fiber::of(*this), why, deadline);

  const Scope::Reach reach = reach_of(*this, why);
  const bool scope_ends_first = reach.deadline <= deadline && reach.deadline != no_deadline;
  WaitStatus status = WaitStatus::cancelled;
  if (reach.is_cancelled() && state.claim(status)) {
    // Decided without leaving the thread.
  } else if (deadline <= TimePoint{} && state.claim(WaitStatus::timed_out)) {
    status = WaitStatus::timed_out;
  } else {
    const TimePoint until = std::min(deadline, reach.deadline);
    if (is_fiber) {
      park_fiber(*worker, Fiber::of(*this), until);
    } else {
      ThreadWaiter::of(*this).block(until);
    }
    status = state.status();
    if (status == WaitStatus::timed_out && scope_ends_first) status = WaitStatus::cancelled;
  }
  if (is_fiber && Fiber::of(*this).thread_locks != 0) unreserve_thread(*worker, Fiber::of(*this));
  return status;
}

void Waiter::wake() noexcept { wake_waiter(*this); }

Attachment*& Waiter::locals() {
  if (!is_fiber) return ThreadWaiter::of(*this).thread_locals();
  Fiber& fiber = Fiber::of(*this);
  if (fiber.extras == nullptr) {
    auto* extras = new FiberExtras;
    const Locked locked(fiber.lock);
    fiber.extras = extras;
  }
  return fiber.extras->locals;
}

WaitResult WaitQueue::wait_locked(SpinLock& lock, const WaitReason& why, TimePoint deadline, void* payload,
                                  Entry entry) noexcept {
  return wait_in_queue(*this, lock, why, deadline, payload, entry.note, entry.end);
}

void yield_fiber(Worker& worker, Fiber& fiber) noexcept {
  const bool holds_locks = fiber.thread_locks != 0;
  if (holds_locks) reserve_thread(worker, fiber);
  requeue_and_switch(worker, fiber);
  if (holds_locks) unreserve_thread(worker, fiber);
}

}  // namespace ramie::detail

namespace ramie {

void yield() {
  detail::Worker* worker = detail::Worker::current();
  detail::Fiber* fiber = detail::fiber_on(worker);
  if (fiber != nullptr && is_plain(*fiber, *worker) && !root_cancelled(*fiber, worker->scheduler))
      [[likely]] {
    return detail::requeue_and_switch(*worker, *fiber);
  }
  throw_if_cancelled();
  if (fiber != nullptr) return yield_fiber(*worker, *fiber);
  detail::system_call(SYS_sched_yield);
}

void sleep_until(Clock::time_point deadline) {
  static constexpr detail::WaitReason on_sleep{"a sleep"};
  if (deadline <= Clock::time_point{}) return yield();
  const auto waited = detail::wait_once(on_sleep, deadline, [](detail::Waiter&) {});
  if (waited.status == detail::WaitStatus::cancelled) detail::throw_cancelled();
}

}  // namespace ramie
