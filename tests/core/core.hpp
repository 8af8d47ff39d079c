#pragma once

// The fibers that the tests of scheduling and of the hand-off share.

#include <atomic>
#include <vector>

#include "tests/support/support.hpp"

namespace ramie::test {

using Flag = std::atomic<bool>;

inline void spin_until(const Flag& flag) {
  while (!flag) __builtin_ia32_pause();
}

/// Runs `count` fibers of `f` and joins them.
void run_crowd(int count, auto f) {
  std::vector<Task<void>> tasks;
  tasks.reserve(count);
  for (int i = 0; i < count; ++i) tasks.push_back(spawn(f));
  for (auto& task : tasks) task.join();
}

inline void raise_to(std::atomic<int>& peak, int value) {
  for (int seen = peak; seen < value && !peak.compare_exchange_weak(seen, value);) {
  }
}

/// Two fibers that wake each other until they are cancelled.
inline Task<void> endless_ping_pong() {
  return spawn([] {
    const Chan<int> ball;
    auto partner = spawn([&] {
      while (ball.recv()) ball.send(0);
    });
    for (;;) {
      ball.send(0);
      ball.recv();
      throw_if_cancelled();
    }
  });
}

}  // namespace ramie::test
