#include "runtime/scheduler/simulation.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <system_error>

#include "runtime/fiber/fault_handler.hpp"
#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

[[gnu::tls_model("initial-exec")]] constinit thread_local Simulation* simulation_here = nullptr;

/// Some bugs need a switch at every step, and others a fiber that gets far ahead. Each seed picks one.
constexpr std::array<std::uint32_t, 4> switch_odds = {1, 1, 4, 32};

// Fibers that never all wait would keep time still, and a timeout or a sleeper from ever ending their loop.
// So after this much effort time drifts, a little further each time. A yield() gets there sooner.
constexpr std::uint32_t effort_per_drift = 500'000;
constexpr std::uint32_t effort_of_polling = 50;
constexpr Duration first_drift = 1ms;
constexpr Duration longest_drift = 24h;

Settings without_threads(Settings settings) noexcept {
  settings.max_threads = 0;
  return settings;
}

}  // namespace

Simulation::Simulation(Settings settings, std::uint64_t seed_of_schedule)
    : seed(seed_of_schedule), scheduler(without_threads(settings)), worker_(scheduler), drift_(first_drift) {
  if (!worker_.supplies.open()) throw std::system_error(Error::no_address_space, "ramie: cannot simulate");
  // With none idle, nobody tries to wake a worker for one.
  while (scheduler.workers.take_idle_processor() != nullptr) {
  }
  scheduler.workers.count_stock_of(&worker_);
  worker_.state.store(Worker::State::awake, relaxed);
  worker_.thread_state = ThreadStateSlots::of_this_thread();
  worker_.thread_id.store(this_thread_id(), relaxed);
  worker_.random_state = seed;
  switch_odds_ = switch_odds[draw(switch_odds.size())];
}

Simulation::~Simulation() {
  scheduler.workers.count_stock_of(nullptr);
  worker_.supplies.close();
}

Simulation* Simulation::current() noexcept {
  return simulation_count.load(relaxed) != 0 ? simulation_here : nullptr;
}

std::optional<std::string> Simulation::run(const bool& done) noexcept {
  const sanitizer::Home home(worker_.home_flow, &scheduler);
  const ThreadFibers fibers{worker_.running, scheduler.bank.default_stacks};
  const FaultWatch fault_watch(&fibers);
  const ThreadState callers_state = worker_.thread_state.take();
  ramie_worker = &worker_;
  simulation_here = this;
  simulation_count.fetch_add(1, relaxed);

  std::optional<std::string> deadlock;
  while (!done && step()) {
  }
  if (!done) deadlock = scheduler.list_fibers();
  shut_down();

  simulation_count.fetch_sub(1, relaxed);
  simulation_here = nullptr;
  ramie_worker = nullptr;
  worker_.thread_state.put_back(callers_state);
  return deadlock;
}

void Simulation::shut_down() noexcept {
  scheduler.stage.store(Scheduler::Stage::stopping, seq_cst);
  scheduler.cancel_all();
  while (step()) {
  }
  if (!FiberPool::instance().for_each_live(scheduler, [](const Fiber&) { return false; })) {
    report("in the simulation with seed " + std::to_string(seed) + ':');
    scheduler.abandon_all();
  }
  scheduler.stage.store(Scheduler::Stage::stopped, seq_cst);
}

bool Simulation::step() noexcept {
  for (collect(); runnable_.empty(); collect()) {
    if (scheduler.timers.earliest(0) == no_deadline) return false;
    now_ = std::max(now_, scheduler.timers.earliest(0));
    effort_ = 0;
    drift_ = first_drift;
  }
  scheduler.processors[0]->switches.add();
  Fiber& fiber = pick();
  offered_switch_ = false;
  worker_.resume(fiber);
  const std::size_t others = runnable_.size();
  collect();
  const bool polled = !offered_switch_ && runnable_.size() == others + 1 && runnable_.back() == &fiber;
  spend(polled ? effort_of_polling : 1);
  return true;
}

void Simulation::collect() noexcept {
  const auto known = static_cast<std::ptrdiff_t>(runnable_.size());
  FiberList due;
  while (scheduler.timers.earliest(0) <= now_) scheduler.timers.expire(0, now_, due);
  scheduler.ready_all(due, nullptr);

  for (Fiber* fiber = nullptr; !scheduler.global.ready.empty();) {
    if (scheduler.global.ready.pop(0, {&fiber, 1}) != 0) runnable_.push_back(fiber);
  }
  worker_.collect_requests();
  while (Fiber* fiber = worker_.take_pinned()) runnable_.push_back(fiber);
  std::sort(runnable_.begin() + known, runnable_.end(), [](Fiber* a, Fiber* b) { return a->id < b->id; });
}

Fiber& Simulation::pick() noexcept {
  const auto chosen = runnable_.begin() + draw(runnable_.size());
  Fiber& fiber = **chosen;
  *chosen = runnable_.back();
  runnable_.pop_back();
  return fiber;
}

void Simulation::offer_switch() noexcept {
  Fiber* fiber = worker_.running_fiber();
  if (fiber == nullptr || fiber->thread_locks != 0 || draw(switch_odds_) != 0) return;
  offered_switch_ = true;
  yield_fiber(worker_, *fiber);
}

TimePoint Simulation::read_clock() noexcept {
  spend(1);
  return now_;
}

void Simulation::spend(std::uint32_t effort) noexcept {
  effort_ += effort;
  if (effort_ < effort_per_drift) return;
  effort_ = 0;
  now_ = std::max(now_, std::min(Timeout(drift_).after(now_), scheduler.timers.earliest(0)));
  drift_ = std::min(drift_ + drift_ / 2, longest_drift);
}

std::uint32_t Simulation::draw(std::size_t bound) noexcept {
  return next_random(worker_.random_state, static_cast<std::uint32_t>(bound));
}

constinit Atomic<int> simulation_count{0};

void let_simulation_switch() noexcept {
  if (Simulation* simulation = Simulation::current()) simulation->offer_switch();
}

void refuse_in_simulation(const char* operation) {
  if (Simulation::current() == nullptr) return;
  throw std::logic_error("ramie: " + std::string(operation) +
                         " is refused inside simulate(), where real IO and threads could not be replayed; "
                         "stand a channel in for it, or use run()");
}

std::uint32_t random_below(std::uint32_t bound) noexcept {
  if (Worker* worker = Worker::current()) [[likely]]
    return next_random(worker->random_state, bound);
  static thread_local std::uint64_t state = real_now().time_since_epoch().count();
  return next_random(state, bound);
}

}  // namespace ramie::detail

namespace ramie {

Clock::time_point Clock::now() noexcept {
  if (detail::Simulation* simulation = detail::Simulation::current()) [[unlikely]]
    return simulation->read_clock();
  return detail::real_now();
}

}  // namespace ramie
