// Joining and cancelling a fiber.
//
// A joiner can do nothing until its task has ended. So if the task has not started and would run next anyway,
// the joiner runs it as a call on the task's own stack, and neither of them is switched. If the task waits,
// the joiner goes with it, as the frames beneath it, to whichever thread resumes it.
//
// Cancelling the joiner must cancel the task, and a link that a canceller can follow costs a fence to make
// and a lock to break. So it is made only when the task first waits, or asks whether it is cancelled.

#include <utility>

#include "runtime/scheduler/body.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

[[gnu::noinline]] WaitStatus park_until_ended(Fiber& task) noexcept {
  static constexpr WaitReason on_cancelled_task{.text = "a cancelled task", .cancellable = false};

  schedule_point();
  for (const WaitReason* why = &Fiber::on_task;; why = &on_cancelled_task) {
    const WaitStatus result = why == &Fiber::on_task ? WaitStatus::woken : WaitStatus::cancelled;
    task.lock.lock();
    if (const Fiber::Phase phase = task.phase.load(relaxed); phase != Fiber::Phase::live) {
      if (phase == Fiber::Phase::abandoned) fatal("waiting for " + task.describe() + ", which was abandoned");
      task.lock.unlock();
      return result;
    }
    const auto publish = [&](Waiter& self) {
      task.joiner = &self;
      task.lock.unlock();
    };
    if (wait_once(*why, no_deadline, publish).status == WaitStatus::woken) [[likely]]
      return result;
    {
      const Locked locked(task.lock);
      task.joiner = nullptr;
    }
    cancel_fiber(task.cell);
  }
}

void begin_call(Fiber& joiner, Fiber& task) noexcept {
  task.caller = &joiner;
  task.unlinked = true;
  joiner.callee.store(&task, release);
  if (joiner.cancel_requested.load(relaxed)) [[unlikely]]
    task.cancel_requested.store(true, relaxed);
}

void end_call(Fiber& joiner, Fiber& task) noexcept {
  if (!std::exchange(task.unlinked, false)) [[unlikely]] {
    const Locked locked(joiner.lock);  // request_cancel() holds it while it uses the callee.
    joiner.callee_linked.store(false, relaxed);
  }
  joiner.callee.store(nullptr, relaxed);
}

/// Whether nothing about the joiner needs it to be parked in the ordinary way.
bool may_call(const Fiber& joiner, const Worker& worker) noexcept {
  return is_plain(joiner, worker) && !joiner.supervised && !joiner.compact && joiner.pinned_to == nullptr &&
         worker.supplies.has_plain_stack();
}

WaitStatus call(Worker& worker, Fiber& joiner, Fiber& task) noexcept {
  const ThreadState thread_state = worker.thread_state.take();
  const FloatState float_state = FloatState::current();
  begin_call(joiner, task);
  task.stack = worker.supplies.take_stack();
  set_running(worker, task);
  begin_body(worker);
  call_on_stack(&task, [](void* fiber) noexcept { run_body(*static_cast<Fiber*>(fiber)); }, task.stack.top);

  Worker& last = *Worker::current();
  enter_scheduler(last);
  last.running.store(&joiner, relaxed);
  last.lease.leave();
  last.thread_state.drop_exceptions();
  last.thread_state.put_back(thread_state);
  float_state.load();
  last.supplies.give_stack(task.stack);
  last.supplies.give_credit();
  task.phase.store(Fiber::Phase::ended, release);
  end_call(joiner, task);
  return cancellation_arrived(joiner, last.scheduler) ? WaitStatus::cancelled : WaitStatus::woken;
}

}  // namespace

WaitStatus await_fiber(FiberCell& cell) noexcept {
  Fiber& task = Fiber::of(cell);
  Worker* worker = Worker::current();
  if (Fiber* joiner = fiber_on(worker); joiner != nullptr && may_call(*joiner, *worker)) [[likely]] {
    if (take_if_newest(*worker, worker->lease.enter(), task)) [[likely]]
      return call(*worker, *joiner, task);
    worker->lease.leave();
  }
  return park_until_ended(task);
}

void link_to_callers(Fiber& fiber) noexcept {
  for (Fiber* task = &fiber; std::exchange(task->unlinked, false); task = task->caller) {
    // Either request_cancel() sees the link, or its flag is seen here.
    task->caller->callee_linked.exchange(true, seq_cst);
    if (!task->caller->cancel_requested.load(seq_cst)) continue;
    for (; task != nullptr; task = task->callee.load(relaxed)) task->cancel_requested.store(true, relaxed);
    return;
  }
}

bool fiber_ended(FiberCell& cell) noexcept {
  schedule_point();
  Fiber& fiber = Fiber::of(cell);
  if (fiber.phase.load(acquire) != Fiber::Phase::ended) return false;
  const Locked locked(fiber.lock);  // ThreadSanitizer sees the lock, and not the phase.
  return true;
}

Waiter* request_cancel(FiberCell& cell) noexcept {
  // Down a chain of calls, hand over hand: each fiber's lock keeps its callee's record from being freed.
  Fiber* caller = nullptr;
  for (Fiber* fiber = &Fiber::of(cell);;) {
    observe_cancel(*fiber);
    fiber->cancel_requested.store(true, seq_cst);
    Waiter* claimed = fiber->state.claim_for_scope(0) ? fiber : nullptr;
    fiber->lock.lock();
    const bool goes_on = claimed == nullptr && fiber->callee_linked.load(seq_cst);
    Fiber* callee = goes_on ? fiber->callee.load(relaxed) : nullptr;
    // With a callee, the fiber cannot end before its lock is let go. Without one, it needs its caller's.
    if (callee == nullptr) fiber->lock.unlock();
    if (caller != nullptr) caller->lock.unlock();
    if (callee == nullptr) return claimed;
    caller = std::exchange(fiber, callee);
  }
}

void cancel_fiber(FiberCell& cell) noexcept {
  if (Waiter* waiter = request_cancel(cell)) waiter->wake();
}

}  // namespace ramie::detail
