#include "runtime/scheduler/worker.hpp"

#include <utility>

#include "runtime/fiber/fault_handler.hpp"
#include "runtime/scheduler/switch.hpp"

extern "C" {
// Worker::current() names it in assembly, which link-time optimisation does not read.
[[gnu::used, gnu::visibility("default")]] constinit thread_local ramie::detail::Worker* ramie_worker =
    nullptr;
}

namespace ramie::detail {
namespace {

constinit thread_local Scheduler* exited_runtime = nullptr;

/// exit() destroys the caller's thread_local objects first. From then on it counts as a plain thread, so the
/// static destructors neither park nor migrate.
struct ExitWatch {
  ~ExitWatch() {
    if (ramie_worker != nullptr) exited_runtime = &ramie_worker->scheduler;
    ramie_worker = nullptr;
  }
};

void ask_for_review() noexcept {
  if (Worker* worker = Worker::current()) worker->ask(Worker::review);
}

}  // namespace

Worker::Worker(Scheduler& owner) noexcept
    : lease(owner.barrier),
      scheduler(owner),
      first_float_state(owner.float_state),
      random_state(real_now().time_since_epoch().count()),
      supplies(owner.bank) {}

Scheduler* Worker::exiting_from() noexcept { return exited_runtime; }

void Worker::run() noexcept {
  static thread_local const ExitWatch exit_watch;
  const sanitizer::Home at_home(home_flow, &scheduler);
  const ThreadFibers fibers{running, scheduler.bank.default_stacks};
  const FaultWatch fault_watch(&fibers);
  ramie_worker = this;
  thread_state = ThreadStateSlots::of_this_thread();
  thread_id.store(this_thread_id(), relaxed);
  lock_user.store(WorkerLockUser::join(ask_for_review), relaxed);
  scheduler.poller.serve_this_thread();
  follow_orders();
  do {
    while (Fiber* fiber = find_work()) resume(*fiber);
  } while (rest());
  supplies.close();
  lock_user.store(nullptr, relaxed);
  WorkerLockUser::leave();
  ramie_worker = nullptr;
}

Fiber* Worker::find_work() noexcept {
  homecomings.add();
  leave_throttle();
  for (;;) {
    Fiber* fiber = std::exchange(chosen, nullptr);
    if (fiber == nullptr) fiber = choose();
    if (fiber == nullptr) return nullptr;
    const bool throttled = hog.load(relaxed) == nullptr && scheduler.throttle.engaged() &&
                           fiber->resume_point.load(relaxed).is_start() &&
                           scheduler.throttle.hold_back(*fiber);
    if (throttled) {
      scheduler.monitor.wake_if_dozing();
      continue;
    }
    if (search_.active) stop_searching();
    return fiber;
  }
}

Fiber* Worker::choose() noexcept {
  const std::uint8_t requests = collect_requests();
  // Any other fiber on this thread would pass for the owner of the locks.
  if (parked_lock_holders != 0) hand_on_processor();
  Processor* processor = parked_lock_holders == 0 ? acquire_processor() : nullptr;
  if (processor == nullptr) return take_pinned();

  if ((requests & review) != 0 || processor->review_due()) {
    review_processor(*processor);
    if (try_step_aside(*processor, last_review_)) return nullptr;
  }
  // Pinned fibers and the processor's take turns.
  pinned_ran_last_ = !pinned_ran_last_ && !pinned_ready_.empty();
  if (pinned_ran_last_) return take_pinned();
  if (!pinned_ready_.empty()) ask(come_home);
  if (Fiber* fiber = take_overdue(*processor)) return fiber;
  if (Fiber* fiber = processor->take()) return fiber;
  if (Fiber* fiber = take_pinned()) return fiber;
  if (Fiber* fiber = take_shared(*processor, real_now())) return fiber;
  return search(*processor);
}

Fiber* Worker::take_pinned() noexcept {
  Fiber* fiber = pinned_ready_.pop();
  if (!pinned_ready_.empty()) ask(come_home);
  return fiber;
}

Fiber* Worker::take_overdue(Processor& processor) noexcept {
  if (!std::exchange(just_reviewed_, false)) return nullptr;
  if (Fiber* fiber = take_admitted()) return fiber;
  return processor.take_aged(last_review_);
}

Fiber* Worker::take_admitted() noexcept {
  Fiber* fiber = scheduler.throttle.admit();
  if (fiber == nullptr) return nullptr;
  hog.store(fiber->body, relaxed);
  ask(come_home);  // To leave the throttle at the fiber's first switch.
  return fiber;
}

void Worker::leave_throttle() noexcept {
  if (hog.load(relaxed) != nullptr) scheduler.throttle.remove_hog(hog.exchange(nullptr, relaxed));
}

Fiber* Worker::take_shared(Processor& processor, TimePoint now) noexcept {
  if (!processor.pull_ready()) collect_events(processor, now);
  if (Fiber* fiber = processor.take()) return fiber;
  if (has_mail()) collect_requests();
  if (Fiber* fiber = take_pinned()) return fiber;
  if (Fiber* fiber = take_admitted()) return fiber;
  return processor.pull_fresh() ? processor.take() : nullptr;
}

std::uint8_t Worker::collect_requests() noexcept {
  const std::uint8_t requests = is_asked() ? requests_.exchange(0, seq_cst) : 0;
  if ((requests & mail) != 0) {
    const Locked locked(mailbox_lock_);
    pinned_ready_.append(mailbox_);
  }
  return requests;
}

void Worker::review_processor(Processor& processor) noexcept {
  constexpr Duration poll_period = 100us;  // Keeps the system call to a few thousandths of the time.
  constexpr Duration stock_period = 2s;    // So that no stack stays dirty for want of being given back.

  const TimePoint now = real_now();
  if (now - last_poll_ >= poll_period || scheduler.timers.earliest(processor.index) <= now) {
    collect_events(processor, now);
  }
  processor.review(now);
  first_float_state.pool_flags();
  if (now - last_stock_return_ >= stock_period) {
    last_stock_return_ = now;
    supplies.return_stock();
  }
  last_review_ = now;
  just_reviewed_ = true;
}

void Worker::collect_events(Processor& processor, TimePoint now) noexcept {
  last_poll_ = now;
  FiberList found;
  scheduler.timers.expire(processor.index, now, found);
  if (scheduler.poller.has_descriptors()) scheduler.poll(0, found);
  scheduler.netpoller.note_poll();
  scheduler.ready_all(found, &processor);
}

bool Worker::rest() noexcept {
  Processor* processor = lease.held();
  if (processor != nullptr) lease.give_up(*processor);
  if (std::exchange(search_.futile, false)) scheduler.monitor.start_watch();

  const TimePoint start = real_now();
  FiberList found;
  if (!scheduler.workers.sleep(*this, processor, std::exchange(search_.active, false), found)) return false;
  search_.last_rest = real_now() - start;
  follow_orders();
  if (!found.empty()) scheduler.ready_all(found, acquire_processor());
  return true;
}

void Worker::follow_orders() noexcept {
  const Orders given = std::exchange(orders, {});
  if (given.processor != nullptr) adopt(*given.processor);
  // Woken to search, it has failed unless it finds something.
  search_.active = search_.futile = given.search;
}

void Worker::adopt(Processor& processor) noexcept {
  timer_heap = processor.index;
  lease.take(processor);
  processor.holder.store(this, release);
  scheduler.monitor.wake_if_dozing();
}

Processor* Worker::acquire_processor() noexcept {
  if (Processor* processor = lease.held()) return processor;
  Processor* processor = scheduler.workers.take_idle_processor();
  if (processor != nullptr) adopt(*processor);
  return processor;
}

void Worker::hand_on_processor() noexcept {
  if (Processor* processor = lease.held()) {
    lease.give_up(*processor);
    scheduler.workers.hand_on(*processor);
  }
}

bool Worker::try_share(Processor& processor, TimePoint now) noexcept {
  if (!lease.try_seize(processor)) return false;
  processor.start_sharing(now);
  lease.end_seizure(&processor);
  return true;
}

void Worker::post(Fiber& fiber) noexcept {
  {
    const Locked locked(mailbox_lock_);
    mailbox_.push(fiber);
  }
  ask(mail);
  scheduler.workers.wake_for_mail(*this);
}

const Fiber* Worker::first_mail() noexcept {
  const Locked locked(mailbox_lock_);
  return mailbox_.front();
}

}  // namespace ramie::detail
