// A simulation's first fiber, its seed, and how a failure comes to print that.

#include <ramie/simulate.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <utility>

#include <ramie/blocking.hpp>

#include "runtime/fiber/fault_handler.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/simulation.hpp"

namespace ramie {
namespace detail {
namespace {

std::optional<std::uint64_t> seed_from_environment() {
  constexpr std::string_view blanks = " \t\r\n";
  const char* raw = std::getenv("RAMIE_SEED");  // NOLINT(concurrency-mt-unsafe)
  std::string_view text = raw != nullptr ? raw : "";
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  if (text.empty()) return std::nullopt;
  text.remove_prefix(text.find_first_not_of(blanks));
  if (text.starts_with('+')) text.remove_prefix(1);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);

  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed, hex ? 16 : 10);
  if (error == std::errc{} && end == text.end()) return seed;
  throw std::invalid_argument("ramie: RAMIE_SEED is \"" + std::string(raw) +
                              "\", but must be a whole number from 0 to 18446744073709551615");
}

/// Safe in a signal handler.
void report_seed(std::uint64_t seed) noexcept {
  constexpr std::string_view lead = "the simulation failed; replay it with RAMIE_SEED=";
  std::array<char, lead.size() + 20> text{};
  char* digits = std::ranges::copy(lead, text.data()).out;
  report({text.data(), std::to_chars(digits, text.data() + text.size(), seed).ptr});
}

void report_current_seed() noexcept {
  if (const Simulation* simulation = Simulation::current()) report_seed(simulation->seed);
}

/// What each signal did before, and does again once the seed is out.
std::array<struct sigaction, NSIG> earlier_actions;

void on_crash(int number) noexcept {
  report_current_seed();
  sigaction(number, &earlier_actions[number], nullptr);
  raise(number);
}

/// Covers fatal(), assert(), std::terminate() and faults. Somebody else's handler may recover from a fault,
/// so it is left alone.
void report_seed_on_crash() noexcept {
  on_fatal_fault(report_current_seed);  // SIGSEGV has Ramie's own handler during a simulation.
  for (const int number : {SIGABRT, SIGBUS, SIGFPE, SIGILL}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (number != SIGABRT && action.sa_handler != SIG_DFL) continue;
    earlier_actions[number] = std::exchange(action, {});
    action.sa_handler = on_crash;
    action.sa_flags = SA_ONSTACK;
    sigaction(number, &action, nullptr);
  }
}

void simulate_here(const SimulationOptions& options, FunctionRef main, const std::exception_ptr& failure,
                   SourceSite site) {
  [[maybe_unused]] static const bool installed = (report_seed_on_crash(), true);
  const auto drawn = static_cast<std::uint32_t>(random_below(UINT32_MAX));
  const std::uint64_t seed = seed_from_environment().value_or(options.seed.value_or(drawn));
  Simulation simulation(Settings::from({options.procs, options.stack_size, options.max_fibers}), seed);

  bool done = false;
  Scheduler& scheduler = simulation.scheduler;
  launch_detached(draft_main(scheduler, site), [&] {
    main();
    sanitizer::happens_before(&scheduler.stage);  // For the fibers that the shutdown cancels.
    done = true;
  });
  const std::optional<std::string> deadlock = simulation.run(done);
  if (deadlock || failure) report_seed(seed);
  if (deadlock) {
    throw Deadlock("ramie: deadlock with RAMIE_SEED=" + std::to_string(seed) + ": no fiber can ever wake" +
                   *deadlock);
  }
}

}  // namespace

void simulate_main(const SimulationOptions& options, FunctionRef main, const std::exception_ptr& failure,
                   SourceSite site) {
  refuse_in_simulation("another simulate()");
  if (!on_fiber()) return simulate_here(options, main, failure, site);
  // This thread is a worker already.
  Outcome<void> outcome;
  blocking([&] {
    std::thread([&] { outcome.capture([&] { simulate_here(options, main, failure, site); }); }).join();
  });
  outcome.take();
}

}  // namespace detail

std::optional<std::uint64_t> simulation_seed() noexcept {
  const detail::Simulation* simulation = detail::Simulation::current();
  return simulation != nullptr ? std::optional(simulation->seed) : std::nullopt;
}

}  // namespace ramie
