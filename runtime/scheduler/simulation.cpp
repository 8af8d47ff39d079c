#include <ramie/detail/waiter.hpp>

#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {

constinit Atomic<int> simulation_count{0};

void let_simulation_switch() noexcept {}

void refuse_in_simulation(const char* /*operation*/) {}

std::uint32_t random_below(std::uint32_t bound) noexcept {
  if (Worker* worker = Worker::current()) [[likely]]
    return next_random(worker->random_state, bound);
  static thread_local std::uint64_t state = real_now().time_since_epoch().count();
  return next_random(state, bound);
}

}  // namespace ramie::detail

namespace ramie {

Clock::time_point Clock::now() noexcept { return detail::real_now(); }

}  // namespace ramie
