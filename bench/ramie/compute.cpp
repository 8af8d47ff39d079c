// The CPU-bound workloads.

#include "harness/compute.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <functional>
#include <vector>

#include "ramie/workloads.hpp"

namespace bench {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

struct Ramie {
  static Count sum(Count count, auto term) {
    return parallel_reduce(Count{0}, count, Count{0}, term, std::plus{});
  }
  static void both(auto left, auto right) { parallel_invoke(left, right); }
};

std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// Many fibers compute for 10 ms each. They count CPU time, so being descheduled does not shorten the job;
/// a fiber that does not wait keeps its thread, and with it the clock.
void crunch(Trial& trial) {
  constexpr auto job = 10ms;
  std::vector<Count> threads(trial.size);
  const auto start = Stopwatch::now();
  trial.time([&] {
    return sum_of_fibers(static_cast<int>(trial.size), [&](int fiber) {
      const auto end = thread_cpu_time() + job;
      threads[fiber] = process_status("Threads:");
      while (thread_cpu_time() < end) count_solutions({.size = 8});
      return 1;
    });
  });
  const std::chrono::duration<double> ideal = job * trial.size / trial.procs;
  trial.note("excess_share", (Stopwatch::now() - start) / ideal - 1);
  trial.note("peak_threads", static_cast<double>(std::ranges::max(threads)));
}

}  // namespace

Workloads compute_workloads() {
  return {{"queens", in_runtime<queens<Ramie>>},
          {"merge-sort", in_runtime<merge_sort<Ramie>>},
          {"mandelbrot", in_runtime<mandelbrot<Ramie>>},
          {"crunch", in_runtime<crunch>}};
}

}  // namespace bench
