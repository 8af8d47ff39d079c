#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <ramie/detail/function_ref.hpp>
#include <ramie/detail/outcome.hpp>
#include <ramie/runtime.hpp>

namespace ramie {

/// What decides a simulation. A bad value makes `simulate` throw `std::invalid_argument`, naming it.
struct SimulationOptions {
  /// Chooses the schedule. `RAMIE_SEED` overrides it; with neither, each call draws a new one.
  std::optional<std::uint64_t> seed{};
  /// What `procs()` gives, whatever the machine has. There is one thread all the same.
  std::int64_t procs = 4;
  /// As in `Options`.
  std::optional<std::int64_t> stack_size{};
  std::int64_t max_fibers = Options{}.max_fibers;
};

namespace detail {

/// Simulates `main`, which must not throw and leaves its exception, if any, in `failure`. Throws `Deadlock`.
void simulate_main(const SimulationOptions& options, FunctionRef main, const std::exception_ptr& failure,
                   SourceSite site);

}  // namespace detail

/// Like `run`, on one thread, with virtual time and a schedule drawn from the seed. Whatever ends it in
/// failure prints the seed to standard error. Opening a socket or a file inside it throws `std::logic_error`.
/// Cancelling the caller does not interrupt it.
template <std::invocable F>
std::invoke_result_t<F> simulate(const SimulationOptions& options, F&& f,
                                 SourceSite site = SourceSite::here()) {
  detail::Outcome<std::invoke_result_t<F>> outcome;
  detail::simulate_main(options, [&] { outcome.capture(std::forward<F>(f)); }, outcome.exception(), site);
  if (outcome.exception()) detail::throw_if_task_cancelled(outcome.exception());
  return outcome.take();
}

template <std::invocable F>
std::invoke_result_t<F> simulate(F&& f, SourceSite site = SourceSite::here()) {
  return simulate(SimulationOptions{}, std::forward<F>(f), site);
}

/// The seed of the simulation that the caller is in, for seeding a test's own random numbers; or nothing.
[[nodiscard]] std::optional<std::uint64_t> simulation_seed() noexcept;

}  // namespace ramie
