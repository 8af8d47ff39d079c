// How a runtime ends: its main fiber returns, it deadlocks, or it is shut down.

#include <algorithm>
#include <map>

#include <ramie/detail/scope.hpp>
#include <ramie/runtime.hpp>

#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/locks/parking_lot.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {
namespace {

// To a fiber of another runtime, these waits end for reasons that its own runtime cannot see.
constexpr WaitReason on_main{.text = "run()", .external = true};
constexpr WaitReason on_cancelled_main{.text = "run()", .cancellable = false, .external = true};
constexpr WaitReason on_shutdown{.text = "a runtime to shut down", .cancellable = false, .external = true};

}  // namespace

WaitStatus Scheduler::await_news(Locked& locked, const WaitReason& why, TimePoint deadline) noexcept {
  // A thread inside a with_timeout() will wake by itself and cancel, so it counts as any other stranger.
  Waiter& self = Waiter::current();
  const bool may_time_out = why.cancellable && Scope::reach(self, self.scope).deadline != no_deadline;
  const std::size_t is_thread = self.is_fiber || may_time_out ? 0 : 1;
  const std::uint64_t heard = news_;
  waiting_threads_ += is_thread;
  monitor.wake_if_dozing();  // It looks for deadlock only while somebody waits here.
  const WaitStatus status = audience_.wait(locked, why, deadline).status;
  if (status == WaitStatus::woken) {
    news_lock_.lock();
    locked.adopt(news_lock_);
  }
  if (news_ == heard) waiting_threads_ -= is_thread;
  return status;
}

void Scheduler::announce() noexcept {
  WakeList woken;
  const Locked locked(news_lock_);
  ++news_;
  waiting_threads_ = 0;  // At once: a thread that has been told may wake a fiber, however late it runs.
  audience_.claim_all(woken);
}

void Scheduler::main_ended(bool& ended) noexcept {
  {
    const Locked locked(news_lock_);
    ended = true;
  }
  announce();
}

void Scheduler::await_main(Fiber& main, const bool& ended) {
  std::shared_ptr<const std::string> deadlock;
  for (const WaitReason* why = &on_main;;) {
    Locked locked(news_lock_);
    deadlock = deadlock_;
    if (deadlock || ended) break;
    if (await_news(locked, *why, no_deadline) == WaitStatus::cancelled) {
      locked.unlock();
      cancel_fiber(main.cell);
      why = &on_cancelled_main;
    }
  }
  if (deadlock) shut_down();
  if (main.phase.load(acquire) != Fiber::Phase::abandoned) {
    const Shield shield;
    await_fiber(main.cell);
    release_fiber(main.cell);
  }
  if (deadlock) throw Deadlock("ramie: deadlock: no fiber can ever wake" + *deadlock);
}

void Scheduler::shut_down() noexcept {
  constexpr Duration patience = 3s;

  sanitizer::happens_before(&stage);  // Pairs with observe_cancelled().
  Stage expected = Stage::running;
  if (stage.compare_exchange_strong(expected, Stage::stopping, seq_cst)) {
    cancel_all();
    cancelled_all_.store(true, seq_cst);
  }

  for (TimePoint complain_at = Clock::now() + patience; stage.load(seq_cst) != Stage::stopped;) {
    Locked locked(news_lock_);
    const std::uint64_t heard = news_;
    const bool stuck = std::exchange(found_stuck_, false);
    locked.unlock();
    if (stuck) abandon_all();
    if (stuck || all_ended()) break;

    Locked waiting(news_lock_);
    if (news_ != heard || stage.load(seq_cst) == Stage::stopped) continue;
    if (await_news(waiting, on_shutdown, complain_at) == WaitStatus::timed_out) {
      waiting.unlock();
      report("the shutdown is held up by fibers that have not ended although they are cancelled:" +
             list_fibers());
      complain_at = no_deadline;
    }
  }
  sanitizer::happens_after(this);  // Pairs with each fiber's last switch.
  stage.store(Stage::stopped, seq_cst);
  announce();
}

void Scheduler::on_all_asleep() noexcept {
  if (stage.load(seq_cst) == Stage::stopping) announce();
  monitor.wake_if_dozing();  // A pinned fiber may have run without a processor, unseen, and be stuck now.
}

// A fiber that parks after the scan has passed it sees the stage for itself.
void Scheduler::cancel_all() noexcept {
  barrier.heavy();  // Pairs with begin_plain().
  FiberList woken;
  FiberPool::instance().for_each_live(*this, [&](Fiber& fiber) {
    if (fiber.state.claim_for_scope(0)) woken.push(fiber);
    return true;
  });
  ready_all(woken, nullptr);
}

// Their records and stacks stay, since the things that they wait on still point at them.
void Scheduler::abandon_all() noexcept {
  report("abandoning fibers that can never wake; their destructors will not run:" + list_fibers());
  FiberPool::instance().for_each_live(*this, [](Fiber& fiber) {
    fiber.state.claim(WaitStatus::cancelled);
    return true;
  });
  FiberPool::instance().for_each_live(*this, [](Fiber& fiber) {
    // Or a later lock at the same address would pass for published. None of these fibers can be woken by now.
    if (fiber.thread_locks != 0) parking_lot::unpublish_all(fiber);
    const Locked locked(fiber.lock);
    fiber.phase.store(Fiber::Phase::abandoned, release);
    return true;
  });
}

bool Scheduler::all_ended() noexcept {
  const WorkerPool::Census before = workers.census();
  if (before.awake != 0) return false;
  const auto none = [](const Fiber&) { return false; };
  return FiberPool::instance().for_each_live(*this, none) && workers.census().wakeups == before.wakeups;
}

Scheduler::Prospect Scheduler::prospect() noexcept {
  // Counted first: whatever a thread did before it ended is seen below.
  const std::size_t process_threads = process_thread_count();
  const WorkerPool::Census before = workers.census();
  if (before.awake != 0 || timers.pending() != 0) return Prospect::will_run;

  // With the monitor and the netpoller.
  std::size_t known_threads = before.threads + 2 + sanitizer::own_threads() + bystander_threads.load(relaxed);
  {
    const Locked locked(news_lock_);
    if (audience_.empty()) return Prospect::will_run;
    known_threads += waiting_threads_;
  }
  if (process_threads == 0) return Prospect::will_run;
  // Counted again, or a thread that has started since could be known in place of a stranger.
  if (std::max(process_threads, process_thread_count()) > known_threads) return Prospect::up_to_other_threads;

  bool any = false;
  const bool all_stuck = FiberPool::instance().for_each_live(*this, [&](const Fiber& fiber) {
    any = true;
    const WaitReason* why = fiber.waiting_on();
    return why != nullptr && !why->external;
  });
  return any && all_stuck && workers.census().wakeups == before.wakeups ? Prospect::stuck
                                                                        : Prospect::will_run;
}

bool Scheduler::check_for_deadlock() noexcept {
  const bool was_cancelled = cancelled_all_.load(seq_cst);
  // If the last worker to count as awake was one whose thread could not be made, nobody has said so.
  if (was_cancelled && all_ended()) announce();
  const Prospect found = prospect();
  if (found != Prospect::stuck) return found == Prospect::up_to_other_threads;
  auto listing = std::make_shared<const std::string>(list_fibers());
  {
    const Locked locked(news_lock_);
    if (stage.load(seq_cst) == Stage::running && !deadlock_) deadlock_ = std::move(listing);
    found_stuck_ = was_cancelled;
  }
  announce();
  return true;
}

std::string Scheduler::list_fibers() noexcept {
  constexpr std::size_t most_listed = 1000;
  std::map<std::uint64_t, std::string> by_id;
  std::size_t count = 0;
  FiberPool::instance().for_each_live(*this, [&](Fiber& fiber) {
    if (++count > most_listed) return true;
    std::string& text = by_id[fiber.id] = "\n  " + describe_live(fiber);
    const WaitReason* why = fiber.waiting_on();
    text += why != nullptr ? std::string(" is waiting on ") + why->text : " is running or ready to run";
    return true;
  });
  std::string text;
  for (const auto& [id, line] : by_id) text += line;
  if (count > most_listed) text += "\n  and " + std::to_string(count - most_listed) + " more";
  return text;
}

}  // namespace ramie::detail
