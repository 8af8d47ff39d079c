#pragma once

// What Ramie's workloads share.

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include <ramie/ramie.hpp>

#include "harness/harness.hpp"

namespace bench {

Workloads core_workloads();
Workloads messaging_workloads();
Workloads io_workloads();
Workloads latency_workloads();
Workloads compute_workloads();

inline void note_scheduler_counts(Trial& trial) {
  const ramie::Stats stats = ramie::stats();
  trial.note("steals", static_cast<double>(stats.steals));
  trial.note("failed_searches", static_cast<double>(stats.failed_searches));
  trial.note("worker_wakeups", static_cast<double>(stats.worker_wakeups));
  trial.note("hand_offs", static_cast<double>(stats.hand_offs));
}

/// Runs `workload` as the first fiber of a runtime with default options.
template <void (*workload)(Trial&)>
void in_runtime(Trial& trial) {
  ramie::run({.procs = trial.procs}, [&] {
    workload(trial);
    note_scheduler_counts(trial);
  });
}

/// Runs `body(0)` to `body(count - 1)` at once and adds up their results.
template <class Body>
Count sum_of_fibers(int count, Body body) {
  std::vector<ramie::Task<Count>> tasks(count);
  for (int i = 0; i < count; ++i) tasks[i] = ramie::spawn([&body, i]() -> Count { return body(i); });
  Count sum = 0;
  for (ramie::Task<Count>& task : tasks) sum += task.join();
  return sum;
}

inline Count send_numbers(const ramie::Chan<Count>& out, Count count) {
  for (Count i = 0; i < count; ++i) out.send(i);
  return count;
}

/// Starts a fiber that applies `step` to everything from `in`, and returns the channel of its results.
template <class In, class Step>
auto stage(const ramie::Chan<In>& in, std::size_t capacity, Step step) {
  ramie::Chan<std::invoke_result_t<Step, In>> out(capacity);
  ramie::go([in, out, step] {
    for (auto&& value : in) out.send(step(std::move(value)));
    out.close();
  });
  return out;
}

}  // namespace bench
