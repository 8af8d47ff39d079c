#pragma once

// A run has one leg for each machine, in a child process. A leg starts and stops runtimes of many sizes, and
// each runtime plays waves of scenarios at once.

#include "tests/stress/faults.hpp"
#include "tests/stress/scenarios.hpp"

namespace ramie::stress {

struct Leg {
  Machine machine;
  std::uint64_t seed;
  Clock::duration length;
};

/// What a leg is doing, in memory that its supervisor shares.
struct Progress {
  std::atomic<long> runtimes;
  std::atomic<long> waves;
  std::atomic<long> procs;
  std::atomic<long> max_threads;
  /// The leg is over, and exits once the supervisor has stopped pestering it.
  std::atomic<bool> over;
  std::atomic<bool> left_alone;
  /// By scenario.
  std::array<std::atomic<long>, scenarios.size()> playing;
};

/// In the child. Returns only if every check held.
void play(const Leg& leg, Progress& progress);

/// Plays a leg in a child, pesters it with signals and stops, and watches for a hang. True if it passed.
bool supervise(const Leg& leg);

}  // namespace ramie::stress
