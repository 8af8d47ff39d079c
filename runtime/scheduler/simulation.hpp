#pragma once

// A runtime with no threads of its own. Its one worker never has a processor, so every spawn, wake-up and
// yield goes to the global queue or to the worker's mailbox, and every switch comes home. There the seed
// picks who runs next, and time jumps to the next timer once nobody can.
//
// The schedule depends on no address, real time or core count: fibers are told apart by their ids.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {

class Simulation {
 public:
  /// Takes over the calling thread, which is no worker. Throws as a Scheduler does.
  Simulation(Settings settings, std::uint64_t seed);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// The one on the calling thread, or null. Safe in a signal handler.
  static Simulation* current() noexcept;

  /// Runs fibers until `done` is set, and shuts down. Gives the list of fibers if they deadlocked first.
  std::optional<std::string> run(const bool& done) noexcept;

  /// The running fiber, at a schedule_point().
  void offer_switch() noexcept;

  /// Reading the clock counts as a step, so that a loop which waits for it ends.
  TimePoint read_clock() noexcept;

  const std::uint64_t seed;
  Scheduler scheduler;

 private:
  /// False if no fiber can ever run again.
  bool step() noexcept;
  void collect() noexcept;
  Fiber& pick() noexcept;
  void spend(std::uint32_t effort) noexcept;
  void shut_down() noexcept;
  std::uint32_t draw(std::size_t bound) noexcept;

  Worker worker_;
  std::vector<Fiber*> runnable_;
  /// The running fiber goes on at all but one in this many schedule points.
  std::uint32_t switch_odds_;
  /// The running fiber is coming home from a schedule point, and not of its own accord.
  bool offered_switch_ = false;
  /// Any time will do that is not the zero which stands for "long past".
  TimePoint now_{24h};
  /// Spent since time last moved, and how far it moves when that has grown too large.
  std::uint32_t effort_ = 0;
  Duration drift_;
};

}  // namespace ramie::detail
