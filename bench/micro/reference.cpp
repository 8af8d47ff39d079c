// Reference points with no Ramie in them. An iteration is a switch there and back, or a start and a join.

#include <semaphore.h>
#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include <boost/context/detail/fcontext.hpp>
#include <boost/coroutine2/coroutine.hpp>

#include "micro.hpp"

namespace micro {
namespace {

namespace fcontext = boost::context::detail;
constexpr std::size_t stack_size = std::size_t{64} << 10;

void fcontext_round_trip(State& state) {
  std::vector<std::byte> stack(stack_size);
  fcontext::fcontext_t other =
      fcontext::make_fcontext(stack.data() + stack_size, stack_size, [](fcontext::transfer_t from) {
        for (;;) from = fcontext::jump_fcontext(from.fctx, nullptr);
      });
  for (auto _ : state) other = fcontext::jump_fcontext(other, nullptr).fctx;
}
BENCHMARK(fcontext_round_trip)->Name("reference/fcontext_round_trip");

void ucontext_round_trip(State& state) {
  static ucontext_t caller;
  static ucontext_t other;
  std::vector<std::byte> stack(stack_size);
  getcontext(&other);
  other.uc_stack = {.ss_sp = stack.data(), .ss_size = stack_size};
  const auto bounce = [] {
    for (;;) swapcontext(&other, &caller);
  };
  makecontext(&other, bounce, 0);
  for (auto _ : state) swapcontext(&caller, &other);
}
BENCHMARK(ucontext_round_trip)->Name("reference/ucontext_round_trip");

void thread_round_trip(State& state) {
  sem_t ping;
  sem_t pong;
  sem_init(&ping, 0, 0);
  sem_init(&pong, 0, 0);
  const std::jthread other([&, rounds = state.max_iterations] {
    for (benchmark::IterationCount i = 0; i < rounds; ++i) {
      sem_wait(&ping);
      sem_post(&pong);
    }
  });
  for (auto _ : state) {
    sem_post(&ping);
    sem_wait(&pong);
  }
}
BENCHMARK(thread_round_trip)->Name("reference/thread_round_trip")->UseRealTime()->MeasureProcessCPUTime();

void thread_start_and_join(State& state) {
  for (auto _ : state) std::thread([] {}).join();
}
BENCHMARK(thread_start_and_join)
    ->Name("reference/thread_start_and_join")
    ->UseRealTime()
    ->MeasureProcessCPUTime();

void coroutine2_step(State& state) {
  using Coroutine = boost::coroutines2::coroutine<std::int64_t>;
  Coroutine::pull_type numbers([depth = state.range(0)](Coroutine::push_type& yield) {
    for (std::int64_t n = 0;; ++n) call_at_depth(depth, [&] { yield(n); });
  });
  for (auto _ : state) DoNotOptimize(numbers().get());
}
BENCHMARK(coroutine2_step)->Name("reference/coroutine2_step")->Apply(call_depths);

}  // namespace
}  // namespace micro
