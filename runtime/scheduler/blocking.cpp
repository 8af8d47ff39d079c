// Fibers that need a thread: pinned ones, holders of pthread locks, and blocking calls.

#include <ramie/blocking.hpp>

#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

void call_without_processor(Worker& worker, FunctionRef call) noexcept {
  enter_scheduler(worker);
  worker.hand_on_processor();
  worker.lease.leave();
  call();

  Worker& last = *Worker::current();  // The call may have waited.
  last.lease.enter();
  const bool has_processor = last.acquire_processor() != nullptr;
  last.lease.leave();
  if (!has_processor && last.running_fiber()->thread_locks == 0) yield_fiber(last, *last.running_fiber());
}

/// Has a new fiber make the call, on a thread where it stalls nobody. False if there is no such thread.
bool call_on_spare_thread(Worker& worker, Fiber& caller, FunctionRef call) noexcept {
  struct Job {
    FunctionRef call;
    int error_number;
  };
  const auto body = [](FiberCell& cell) {
    Job& job = FrameSlot<Job>::get(cell);
    const Shield shield;
    errno = job.error_number;
    job.call();
    job.error_number = errno;
  };

  Error refusal{};
  const StackPool* own_stacks = caller.own_stack_pool();
  const FiberOptions same_stack{.stack_size = own_stacks != nullptr ? own_stacks->stack_size() : 0};
  FiberCell* cell = draft_fiber({{caller.spawn_file, caller.spawn_line}, &same_stack}, refusal);
  if (cell == nullptr) return false;
  const Job& job = FrameSlot<Job>::build(*cell, Job{call, errno});
  Fiber& helper = Fiber::of(*cell);
  prepare_launch(helper, body, Ownership::joinable);
  if (!worker.scheduler.workers.run_on_spare_thread(helper)) {
    discard_fiber(*cell);
    return false;
  }
  const Shield shield;
  const bool compact = std::exchange(caller.compact, false);  // The kernel may be using its stack.
  await_fiber(*cell);
  caller.compact = compact;
  errno = job.error_number;
  release_fiber(*cell);
  return true;
}

enum class PinnedCaller : std::uint8_t { stays, may_move };

void run_blocking(FunctionRef call, PinnedCaller pinned_caller) noexcept {
  Worker* worker = Worker::current();
  Fiber* fiber = fiber_on(worker);
  if (fiber == nullptr) return call();
  const bool pinned = fiber->pins != 0;
  const bool stalls_others = worker->residents > (pinned ? 1U : 0U);
  const bool may_move = pinned_caller == PinnedCaller::may_move || (!pinned && fiber->thread_locks == 0);
  if (stalls_others && may_move && call_on_spare_thread(*worker, *fiber, call)) return;
  call_without_processor(*worker, call);
}

}  // namespace

void run_blocking(FunctionRef call) noexcept { run_blocking(call, PinnedCaller::stays); }

void run_blocking_anywhere(FunctionRef call) noexcept { run_blocking(call, PinnedCaller::may_move); }

void pin(Worker& worker, Fiber& fiber) noexcept {
  if (fiber.pins++ != 0) return;
  fiber.pinned_to = &worker;
  constexpr std::uint32_t smallest_crowd = 4;
  if (++worker.residents < smallest_crowd) {
    worker.crowd = {};
  } else if (worker.residents > worker.crowd.peak) {
    worker.crowd = {fiber.body, worker.residents};
  }
}

void unpin(Worker& worker, Fiber& fiber) noexcept {
  if (fiber.pins == 0) [[unlikely]]
    fatal("a Pin was destroyed by " + fiber.describe() + ", which did not make it; keep each in one fiber");
  if (--fiber.pins != 0) return;
  fiber.pinned_to = nullptr;
  --worker.residents;
}

void reserve_thread(Worker& worker, Fiber& fiber) noexcept {
  worker.held_locks.publish(fiber);
  pin(worker, fiber);
  ++worker.parked_lock_holders;
  worker.ask(Worker::come_home);
}

void unreserve_thread(Worker& worker, Fiber& fiber) noexcept {
  --worker.parked_lock_holders;
  unpin(worker, fiber);
}

}  // namespace ramie::detail

namespace ramie {

Pin::Pin() noexcept {
  detail::Worker* worker = detail::Worker::current();
  if (detail::Fiber* fiber = fiber_on(worker)) pin(*worker, *fiber);
}

Pin::~Pin() {
  detail::Worker* worker = detail::Worker::current();
  if (detail::Fiber* fiber = fiber_on(worker)) unpin(*worker, *fiber);
}

}  // namespace ramie
