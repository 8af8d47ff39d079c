#pragma once

// What the workloads must compute, worked out without any concurrency.

#include <utility>

#include "harness/harness.hpp"

namespace bench {

constexpr Count sum_below(Count n) { return n * (n - 1) / 2; }

constexpr Count fibonacci(Count n) {
  Count current = 0;
  for (Count next = 1; n > 0; --n) current = std::exchange(next, current + next);
  return current;
}

/// Times `fib`, which starts a task for every call that recurses.
template <class Fib>
void time_fib(Trial& trial, Fib fib) {
  trial.time([&] {
    check(fib(trial.size) == fibonacci(trial.size), "the result is the Fibonacci number");
    return fibonacci(trial.size + 1) - 1;
  });
}

/// Times `sum_leaves`, which adds up the numbers of a ten-way tree's leaves.
template <class SumLeaves>
void time_skynet(Trial& trial, SumLeaves sum_leaves) {
  Count leaves = 1;
  while (leaves < trial.size) leaves *= 10;
  check(leaves == trial.size, "the size is a power of ten");
  trial.time([&] {
    check(sum_leaves(leaves) == sum_below(leaves), "the root has the sum of the leaves");
    return leaves;
  });
}

}  // namespace bench
