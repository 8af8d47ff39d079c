// A fiber's life, from its draft to the release of its record.

#include <ramie/detail/spawn.hpp>

#include <memory>
#include <utility>

#include "runtime/fiber/compact.hpp"
#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/exception_text.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

/// The calling thread's worker if it is one of `scheduler`, or null.
Worker* worker_of(const Scheduler* scheduler) noexcept {
  Worker* worker = Worker::current();
  return worker != nullptr && &worker->scheduler == scheduler ? worker : nullptr;
}

FiberCell* begin_draft(Fiber& fiber, Scheduler& scheduler, SourceSite site) noexcept {
  fiber.scheduler.store(&scheduler, relaxed);
  fiber.spawn_file = site.file;
  fiber.spawn_line = site.line;
  fiber.cancel_requested.store(false, relaxed);
  fiber.compact = false;
  return &fiber.cell;
}

/// Null if the options ask for nothing that needs it.
std::unique_ptr<FiberExtras> extras_for(const FiberOptions* options, const Scheduler& scheduler) {
  if (options == nullptr || (options->name.empty() && options->stack_size == 0)) return nullptr;
  auto extras = std::make_unique<FiberExtras>();
  extras->name = options->name;
  if (options->stack_size != 0) {
    const auto size = static_cast<std::int64_t>(options->stack_size);
    StackPool& pool = StackPool::of(checked_stack_size(size, "FiberOptions::stack_size"));
    if (&pool != &scheduler.bank.default_stacks) extras->stacks = &pool;
  }
  return extras;
}

/// One record and one credit, from the shared pools.
Fiber* take_unstocked(Scheduler& scheduler, StackPool& stacks, Error& refusal) noexcept {
  refusal = scheduler.bank.borrow(1, stacks);
  if (refusal != Error{}) return nullptr;
  Fiber* fiber = nullptr;
  if (FiberPool::instance().take({&fiber, 1}) == 0) {
    scheduler.bank.repay(1, stacks);
    refusal = Error::no_address_space;
    return nullptr;
  }
  fiber->id = scheduler.bank.take_ids(1);
  return fiber;
}

[[gnu::noinline]] FiberCell* draft_slowly(const SpawnRequest& request, Error& refusal) {
  const sanitizer::Unseen unseen;
  Scheduler* scheduler = request.scheduler;
  if (const Worker* worker = Worker::current(); scheduler == nullptr && worker != nullptr) {
    scheduler = &worker->scheduler;
  }
  refusal = scheduler == nullptr                                          ? Error::no_runtime
            : scheduler->inherited()                                      ? Error::runtime_inherited
            : scheduler->stage.load(seq_cst) == Scheduler::Stage::stopped ? Error::runtime_stopped
                                                                          : Error{};
  if (refusal != Error{}) return nullptr;

  std::unique_ptr<FiberExtras> extras = extras_for(request.options, *scheduler);
  StackPool* own_stacks = extras ? extras->stacks : nullptr;
  Fiber* fiber = nullptr;
  if (Worker* worker = worker_of(scheduler); worker != nullptr && own_stacks == nullptr) {
    worker->supplies.restock();
    fiber = worker->supplies.take_fiber();
  }
  if (fiber == nullptr) {
    fiber = take_unstocked(*scheduler, own_stacks != nullptr ? *own_stacks : scheduler->bank.default_stacks,
                           refusal);
    if (fiber == nullptr) return nullptr;
  }
  FiberCell* cell = begin_draft(*fiber, *scheduler, request.site);
  fiber->compact = request.options != nullptr && request.options->compact;
  const Locked locked(fiber->lock);
  fiber->extras = extras.release();
  return cell;
}

void drop_extras(Fiber& fiber) noexcept {
  Locked locked(fiber.lock);
  const std::unique_ptr<FiberExtras> extras(std::exchange(fiber.extras, nullptr));
  locked.unlock();
}

[[noreturn, gnu::cold]] void die_of_exception(const Fiber& fiber) noexcept {
  fatal("an exception escaped from " + fiber.describe() + ": " + exception_text(std::current_exception()));
}

/// Runs the body, and gives the pool that its stack came from if that is not the default one.
[[gnu::always_inline]] inline StackPool* run_body(Fiber& fiber) noexcept {
  try {
    fiber.body(fiber.cell);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): this is how a cancelled fiber ends.
  } catch (...) {
    die_of_exception(fiber);
  }
  if (fiber.compact) [[unlikely]]
    end_compact(fiber);
  if (fiber.extras == nullptr) [[likely]]
    return nullptr;
  destroy_locals(fiber.extras->locals);
  StackPool* pool = fiber.own_stack_pool();
  drop_extras(fiber);
  return pool;
}

/// From inside the lease: passes the record to its joiner or back to the stock.
[[gnu::always_inline]] inline void retire(Worker& worker, Processor* processor, Fiber& fiber) noexcept {
  fiber.thread_locks = 0;
  fiber.threw_cancelled = false;
  if (fiber.ownership == Ownership::detached) {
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

FiberCell* draft_fiber(const SpawnRequest& request, Error& refusal) {
  Worker* worker = Worker::current();
  if (worker != nullptr && request.options == nullptr && request.scheduler == nullptr) [[likely]] {
    if (Fiber* fiber = worker->supplies.take_fiber()) [[likely]] {
      return begin_draft(*fiber, worker->scheduler, request.site);
    }
  }
  return draft_slowly(request, refusal);
}

void discard_fiber(FiberCell& cell) noexcept {
  Fiber& fiber = Fiber::of(cell);
  CreditBank& bank = fiber.scheduler.load(relaxed)->bank;
  StackPool* own_stacks = fiber.own_stack_pool();
  bank.repay(1, own_stacks != nullptr ? *own_stacks : bank.default_stacks);
  drop_extras(fiber);
  delete std::exchange(fiber.flow, nullptr);
  release_fiber(cell);
}

void prepare_launch(Fiber& fiber, FiberCell::Body body, Ownership ownership) noexcept {
  const bool observed = fiber.scheduler.load(relaxed)->supervise_all;
  if (observed) [[unlikely]]
    observe_launch(fiber);
  const bool special = fiber.extras != nullptr || fiber.compact || observed;
  fiber.body = body;
  fiber.ownership = ownership;
  fiber.supervised = false;
  fiber.resume_point.store(special ? ResumePoint::start().via_home() : ResumePoint::start(), relaxed);
  fiber.phase.store(Fiber::Phase::live, release);
}

void launch_fiber(FiberCell& cell, FiberCell::Body body, Ownership ownership) noexcept {
  Fiber& fiber = Fiber::of(cell);
  prepare_launch(fiber, body, ownership);
  if (Worker* worker = worker_of(fiber.scheduler.load(relaxed))) [[likely]] {
    Processor* processor = worker->lease.enter();
    if (processor != nullptr) [[likely]]
      processor->push_fresh(fiber);
    worker->lease.leave();
    if (processor != nullptr) [[likely]]
      return worker->scheduler.offer_work();
  }
  Scheduler::inject(fiber);
  schedule_point();
}

void share_work() noexcept {
  Worker* worker = Worker::current();
  if (worker == nullptr) return;
  if (Processor* processor = worker->lease.enter()) processor->start_sharing(real_now());
  worker->lease.leave();
  worker->scheduler.workers.wake_searcher();
}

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
    worker->thread_state.restore({});
    worker->lease.leave();
    StackPool* own_stacks = run_body(*fiber);

    worker = Worker::current();
    Processor* processor = enter_scheduler(*worker);
    sanitizer::Flow* flow = supervised ? std::exchange(fiber->flow, nullptr) : nullptr;
    if (own_stacks == nullptr) [[likely]]
      worker->supplies.give_credit();
    retire(*worker, processor, *fiber);
    Fiber* successor = may_pick(*worker, processor) ? processor->take() : nullptr;

    const bool ordinary = !supervised && own_stacks == nullptr;
    if (ordinary && successor != nullptr &&
        can_start_directly(*worker, successor->resume_point.load(relaxed))) {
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
      worker->spent = {stack, own_stacks, flow};
      target = home_context(*worker, successor);
    }
    worker->leaving = &worker->nowhere;
    if (flow != nullptr) sanitizer::leave(nullptr, worker->home_flow);
    jump(target, worker);
    __builtin_unreachable();
  }
}

Waiter* request_cancel(FiberCell& cell) noexcept {
  Fiber& fiber = Fiber::of(cell);
  observe_cancel(fiber);
  fiber.cancel_requested.store(true, seq_cst);
  return fiber.state.claim_for_scope(0) ? &fiber : nullptr;
}

void cancel_fiber(FiberCell& cell) noexcept {
  if (Waiter* waiter = request_cancel(cell)) waiter->wake();
}

WaitStatus await_fiber(FiberCell& cell) noexcept {
  static constexpr WaitReason on_task{"a task"};
  static constexpr WaitReason on_cancelled_task{.text = "a cancelled task", .cancellable = false};

  schedule_point();
  Fiber& task = Fiber::of(cell);
  for (const WaitReason* why = &on_task;; why = &on_cancelled_task) {
    const WaitStatus result = why == &on_task ? WaitStatus::woken : WaitStatus::cancelled;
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
    cancel_fiber(cell);
  }
}

bool fiber_ended(FiberCell& cell) noexcept {
  schedule_point();
  Fiber& fiber = Fiber::of(cell);
  if (fiber.phase.load(acquire) != Fiber::Phase::ended) return false;
  const Locked locked(fiber.lock);  // ThreadSanitizer sees the lock, and not the phase.
  return true;
}

void release_fiber(FiberCell& cell) noexcept {
  Fiber* fiber = &Fiber::of(cell);
  fiber->phase.store(Fiber::Phase::unused, relaxed);
  // A record changes runtime only through the pool, whose lock a scan of the fibers holds.
  if (Worker* worker = worker_of(fiber->scheduler.load(relaxed))) [[likely]] {
    return worker->supplies.give_record(*fiber);
  }
  FiberPool::instance().give({&fiber, 1});
}

Scheduler& scheduler_of(FiberCell& cell) noexcept { return *Fiber::of(cell).scheduler.load(relaxed); }

SourceSite spawn_site(FiberCell& cell) noexcept {
  return {Fiber::of(cell).spawn_file, Fiber::of(cell).spawn_line};
}

}  // namespace ramie::detail
