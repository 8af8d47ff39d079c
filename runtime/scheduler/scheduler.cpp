#include "runtime/scheduler/scheduler.hpp"

#include <algorithm>
#include <system_error>

#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/os/cpus.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/observe.hpp"
#include "runtime/scheduler/process_hooks.hpp"

namespace ramie::detail {
namespace {

std::vector<std::unique_ptr<Processor>> make_processors(std::size_t count, GlobalQueues& global) {
  std::vector<std::unique_ptr<Processor>> processors(count);
  for (std::size_t i = 0; i < count; ++i) processors[i] = std::make_unique<Processor>(i, global);
  return processors;
}

/// Searchers take cores from fibers and read the cache lines of busy processors; a few find all there is.
std::size_t searcher_limit(std::size_t procs) {
  return std::clamp<std::size_t>(std::min<std::size_t>(procs, allowed_cpus()) / 2, 1, 4);
}

}  // namespace

Scheduler::Scheduler(const Settings& checked)
    : settings(checked),
      trace(Trace::from_environment(settings.procs)),
      supervise_all(sanitizer::active() || trace != nullptr),
      max_searchers(searcher_limit(settings.procs)),
      throttle(settings.procs),
      global(settings.procs),
      processors(make_processors(settings.procs, global)),
      bank(settings.max_fibers, StackPool::of(settings.stack_size)),
      timers(settings.procs, poller),
      workers(*this),
      netpoller(*this),
      monitor(*this),
      fork_generation_(fork_generation()) {
  install_process_hooks();
  if (settings.max_threads == 0) return;
  int error = workers.start();
  if (error == 0) error = netpoller.start();
  if (error == 0) error = monitor.start();
  if (error == 0) return;
  stop_threads();
  throw std::system_error(
      error, std::system_category(),
      "ramie: cannot start a runtime: the system refuses a thread or the address space for "
      "its stacks (see ulimit -u and ulimit -v)");
}

Scheduler::~Scheduler() {
  for (Backoff backoff; visitors.load(acquire) != 0;) backoff.pause();
  stop_threads();
}

void Scheduler::stop_threads() noexcept {
  monitor.stop();
  workers.stop();
  netpoller.stop();
  guests.return_all();
  StackPool::release_all();
  FiberPool::instance().release_all();
}

void Scheduler::refuse_if_inherited() const noexcept {
  if (inherited()) [[unlikely]] {
    fatal(
        "a child of fork() used the runtime of its parent, whose threads it does not have; call exec or "
        "_exit");
  }
}

void Scheduler::inject(Fiber& fiber) noexcept {
  Scheduler& self = *fiber.scheduler.load(relaxed);
  self.refuse_if_inherited();
  const sanitizer::Unseen unseen;
  // Once the fiber is queued it may end, and the runtime with it.
  self.visitors.fetch_add(1, relaxed);
  if (fiber.pinned_to != nullptr) {
    fiber.pinned_to->post(fiber);
  } else {
    self.global.ready.push(fiber);
    self.workers.wake_searcher();
  }
  self.visitors.fetch_sub(1, release);
}

void Scheduler::ready_all(FiberList& fibers, Processor* processor) noexcept {
  if (fibers.empty()) return;
  while (Fiber* fiber = fibers.pop()) {
    observe_wake(*fiber);
    if (fiber->pinned_to != nullptr) {
      fiber->pinned_to->post(*fiber);
    } else if (processor != nullptr) {
      processor->push_ready(*fiber);
    } else {
      global.ready.push(*fiber);
    }
  }
  if (processor != nullptr) {
    processor->mark_urgent();
    if (processor->queued() > 1) offer_work();
  } else if (!global.ready.empty()) {
    workers.wake_searcher();
  }
}

void Scheduler::poll(int timeout_ms, FiberList& found) noexcept {
  Poller::Events events;
  poller.poll(timeout_ms, events);
  if (events.alarm_rang) timers.expire_all(real_now(), found);
  while (Waiter* waiter = events.woken.take()) {
    if (!waiter->is_fiber) {
      ThreadWaiter::of(*waiter).unblock();
    } else if (Fiber& fiber = Fiber::of(*waiter); fiber.scheduler.load(relaxed) == this) {
      found.push(fiber);
    } else {
      inject(fiber);
    }
  }
}

bool Scheduler::has_local_work() const noexcept {
  return std::any_of(processors.begin(), processors.end(), [](const auto& each) { return each->has_work(); });
}

std::string describe_live(Fiber& fiber) {
  const Locked locked(fiber.lock);
  return fiber.describe();
}

}  // namespace ramie::detail
