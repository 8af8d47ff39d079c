// oneTBB's side of the comparison: the workloads that need neither channels nor sockets.

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <array>
#include <functional>
#include <numeric>

#include "harness/answers.hpp"
#include "harness/compute.hpp"
#include "harness/harness.hpp"

namespace bench {
namespace {

template <void (*workload)(Trial&)>
void in_arena(Trial& trial) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, trial.procs);
  tbb::task_arena(trial.procs).execute([&] { workload(trial); });
}

void spawning(Trial& trial) {
  trial.time([&] {
    tbb::task_group group;
    for (Count round = 0; round < trial.size; ++round) {
      for (int i = 0; i < 1000; ++i) group.run([] {});
      check(group.wait() == tbb::complete, "every task ran");
    }
    return trial.size * 1000;
  });
}

Count skynet_node(Count first, Count leaves) {
  if (leaves == 1) return first;
  std::array<Count, 10> sums{};
  tbb::task_group children;
  for (int i = 0; i < 10; ++i) {
    children.run([&, i] { sums[i] = skynet_node(first + i * (leaves / 10), leaves / 10); });
  }
  children.wait();
  return std::reduce(sums.begin(), sums.end());
}

void skynet(Trial& trial) {
  time_skynet(trial, [](Count leaves) { return skynet_node(0, leaves); });
}

/// Left to itself, parallel_invoke would build a context for every call.
Count fib_task(Count n, tbb::task_group_context& context) {
  if (n < 2) return n;
  Count left = 0;
  Count right = 0;
  tbb::parallel_invoke([&] { left = fib_task(n - 1, context); }, [&] { right = fib_task(n - 2, context); },
                       context);
  return left + right;
}

void fib(Trial& trial) {
  tbb::task_group_context context;
  time_fib(trial, [&](Count n) { return fib_task(n, context); });
}

struct Tbb {
  static Count sum(Count count, auto term) {
    const auto add_range = [&](const tbb::blocked_range<Count>& range, Count total) {
      for (Count i = range.begin(); i < range.end(); ++i) total += term(i);
      return total;
    };
    return tbb::parallel_reduce(tbb::blocked_range<Count>(0, count), Count{0}, add_range, std::plus{});
  }
  static void both(auto left, auto right) { tbb::parallel_invoke(left, right); }
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_command({argv, argv + argc}, {{"spawn", in_arena<spawning>},
                                           {"skynet", in_arena<skynet>},
                                           {"fib", in_arena<fib>},
                                           {"queens", in_arena<queens<Tbb>>},
                                           {"merge-sort", in_arena<merge_sort<Tbb>>},
                                           {"mandelbrot", in_arena<mandelbrot<Tbb>>}});
}
