// Making a fiber: its draft, its launch, and the release of its record.

#include <ramie/detail/spawn.hpp>

#include <memory>
#include <utility>

#include "runtime/fiber/fiber_pool.hpp"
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
  fiber.resume_point.store(ResumePoint::start(), relaxed);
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
  if (refusal != Error{} && scheduler.guests.credit() != 0) {
    scheduler.guests.return_all();
    refusal = scheduler.bank.borrow(1, stacks);
  }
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

[[gnu::noinline]] void give_unstocked(Fiber* fiber) noexcept { FiberPool::instance().give({&fiber, 1}); }

/// A fiber that waits only in hooked calls never changes thread, and nor can it be stolen. So a server's
/// handlers have to be spread as they start, even if one thread could cope just then.
[[gnu::noinline]] bool start_elsewhere(Worker& worker, Fiber& fiber) noexcept {
  if (worker.residents == 0) {
    worker.crowd = {};
    return false;
  }
  Scheduler& scheduler = worker.scheduler;
  if (scheduler.workers.idle.idle() == 0 || scheduler.settings.max_threads == 0) return false;
  const sanitizer::Unseen unseen;
  return scheduler.workers.run_on_emptier_thread(fiber, worker.residents);
}

}  // namespace

FiberCell* draft_from_stock(const char* file, std::uint32_t line) noexcept {
  Worker* worker = Worker::current();
  if (worker == nullptr || worker->scheduler.supervise_all) [[unlikely]]
    return nullptr;
  Fiber* fiber = worker->supplies.take_fiber();
  return fiber != nullptr ? begin_draft(*fiber, worker->scheduler, {file, line}) : nullptr;
}

FiberCell* draft_slowly(const SpawnRequest& request, Error& refusal) {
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
  } else if (own_stacks == nullptr) {
    fiber = scheduler->guests.take_fiber();
  }
  if (fiber == nullptr) {
    fiber = take_unstocked(*scheduler, own_stacks != nullptr ? *own_stacks : scheduler->bank.default_stacks,
                           refusal);
    if (fiber == nullptr) return nullptr;
  }
  FiberCell* cell = begin_draft(*fiber, *scheduler, request.site);
  fiber->compact = request.options != nullptr && request.options->compact;
  if (extras || fiber->compact || scheduler->supervise_all)
    fiber->resume_point.store(ResumePoint::start().via_home(), relaxed);
  if (extras) {
    const Locked locked(fiber->lock);
    fiber->extras = extras.release();
  }
  return cell;
}

void discard_fiber(FiberCell& cell) noexcept {
  Fiber& fiber = Fiber::of(cell);
  Scheduler& scheduler = *fiber.scheduler.load(relaxed);
  StackPool* own_stacks = fiber.own_stack_pool();
  if (Worker* worker = worker_of(&scheduler); worker != nullptr && own_stacks == nullptr) {
    worker->supplies.give_credit();
  } else {
    scheduler.bank.repay(1, own_stacks != nullptr ? *own_stacks : scheduler.bank.default_stacks);
  }
  if (fiber.extras != nullptr) fiber.drop_extras();
  delete std::exchange(fiber.flow, nullptr);
  release_fiber(cell);
}

void launch_fiber(FiberCell& cell, FiberCell::Body body, Ownership ownership) noexcept {
  Fiber& fiber = Fiber::of(cell);
  prepare_launch(fiber, body, ownership);
  if (Worker* worker = worker_of(fiber.scheduler.load(relaxed))) [[likely]] {
    if (body == worker->crowd.body && start_elsewhere(*worker, fiber)) [[unlikely]]
      return;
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

bool retract_fiber(FiberCell& cell) noexcept {
  Worker* worker = Worker::current();
  if (worker == nullptr) return false;
  const bool taken = take_if_newest(*worker, worker->lease.enter(), Fiber::of(cell));
  worker->lease.leave();
  return taken;
}

void share_work() noexcept {
  Worker* worker = Worker::current();
  if (worker == nullptr) return;
  if (Processor* processor = worker->lease.enter()) processor->start_sharing(real_now());
  worker->lease.leave();
  worker->scheduler.workers.wake_searcher();
}

void release_fiber(FiberCell& cell) noexcept {
  Fiber& fiber = Fiber::of(cell);
  fiber.phase.store(Fiber::Phase::unused, relaxed);
  // A record changes runtime only through the pool, whose lock a scan of the fibers holds.
  if (Worker* worker = worker_of(fiber.scheduler.load(relaxed))) [[likely]]
    return worker->supplies.give_record(fiber);
  give_unstocked(&fiber);
}

Scheduler& scheduler_of(FiberCell& cell) noexcept { return *Fiber::of(cell).scheduler.load(relaxed); }

SourceSite spawn_site(FiberCell& cell) noexcept {
  return {Fiber::of(cell).spawn_file, Fiber::of(cell).spawn_line};
}

}  // namespace ramie::detail
