#pragma once

#include <atomic>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/support/support.hpp"

namespace ramie::test {

/// Whether a short timeout ends `f`.
bool times_out(auto f) { return with_timeout(1ms, f).error() == Error::timed_out; }

template <class E>
bool throws(auto f) {
  try {
    f();
  } catch (const E&) {
    return true;
  }
  return false;
}

/// Runs `f` on that many fibers and plain threads at once.
void on_fibers_and_threads(int fibers, int threads, auto f) {
  std::vector<std::jthread> plain;
  plain.reserve(threads);
  for (int i = 0; i < threads; ++i) plain.emplace_back(f);
  run([&] {
    TaskGroup group;
    for (int i = 0; i < fibers; ++i) group.go(f);
  });
}

/// Runs `f` when it is destroyed.
template <class F>
struct OnExit {
  ~OnExit() { f(); }
  F f;
};
template <class F>
OnExit(F) -> OnExit<F>;

}  // namespace ramie::test
