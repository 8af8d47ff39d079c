// The bottom of every fiber's stack, and how a fiber ends.

#include <utility>

#include "runtime/scheduler/body.hpp"
#include "runtime/scheduler/observe.hpp"
#include "runtime/scheduler/switch.hpp"

namespace ramie::detail {
namespace {

/// From inside the lease: passes the record to its joiner or back to the stock.
[[gnu::always_inline]] inline void retire(Worker& worker, Processor* processor, Fiber& fiber) noexcept {
  if (fiber.ownership != Ownership::joinable) [[likely]] {
    fiber.phase.store(Fiber::Phase::unused, release);
    return worker.supplies.give_record(fiber);
  }
  Locked locked(fiber.lock);
  Waiter* joiner = std::exchange(fiber.joiner, nullptr);
  if (joiner != nullptr && !joiner->claim()) joiner = nullptr;
  fiber.phase.store(Fiber::Phase::ended, release);
  locked.unlock();  // From here on the joiner may free the record.
  if (joiner == nullptr) return;
  if (!joiner->is_fiber) return ThreadWaiter::of(*joiner).unblock();
  Fiber& waiting = Fiber::of(*joiner);
  observe_wake(waiting);
  const bool is_local = waiting.scheduler.load(relaxed) == &worker.scheduler && waiting.pinned_to == nullptr;
  if (processor == nullptr || !is_local) return Scheduler::inject(waiting);
  processor->push_woken(waiting);
}

}  // namespace

// When a fiber ends and its successor has not started, the successor takes over the stack with no switch.
void fiber_entry(Arrival transfer) noexcept {
  Worker* worker = static_cast<Worker*>(transfer.data);
  Fiber* fiber = worker->running_fiber();
  if (fiber->flow != nullptr) [[unlikely]]
    sanitizer::arrive(*fiber->flow, &worker->home_flow);
  arrive(transfer);
  const Stack stack = fiber->stack;
  const bool supervised = fiber->supervised;

  for (;;) {
    begin_body(*worker);
    StackPool* own_stacks = run_body(*fiber);

    worker = Worker::current();
    worker->thread_state.drop_exceptions();
    Processor* processor = enter_scheduler(*worker);
    const bool ordinary = !supervised && own_stacks == nullptr;
    if (!ordinary) [[unlikely]]
      worker->spent = {stack, own_stacks, std::exchange(fiber->flow, nullptr)};
    if (own_stacks == nullptr) [[likely]]
      worker->supplies.give_credit();
    const bool was_joinable = fiber->ownership == Ownership::joinable;
    retire(*worker, processor, *fiber);
    Fiber* successor = nullptr;
    if (may_pick(*worker, processor)) [[likely]]
      successor = was_joinable ? processor->take() : processor->take_sibling();

    if (ordinary && successor != nullptr &&
        can_start_directly(*worker, successor->resume_point.load(relaxed))) [[likely]] {
      fiber = successor;
      fiber->stack = stack;
      set_running(*worker, *fiber);
      continue;
    }

    Context target = nullptr;
    if (ordinary && worker->supplies.has_room_for_stack()) [[likely]] {
      target = context_for(*worker, successor);
      worker->supplies.give_stack(stack);
    } else {
      worker->spent.stack = stack;
      target = home_context(*worker, successor);
    }
    worker->leaving = &worker->nowhere;
    if (worker->spent.flow != nullptr) sanitizer::leave(nullptr, worker->home_flow);
    jump(target, worker);
    __builtin_unreachable();
  }
}

}  // namespace ramie::detail
