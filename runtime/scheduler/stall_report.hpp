#pragma once

// Names the two stalls that the monitor cannot cure, once each has lasted a few seconds: a pinned fiber whose
// thread another fiber does not give up, and work for which no thread can be had.

#include <cstdint>
#include <unordered_map>

#include "runtime/os/time.hpp"

namespace ramie::detail {

class Scheduler;
class Worker;

class StallReport {
 public:
  /// The monitor only. Gives whether any worker is awake, so that it is worth calling again.
  bool check(Scheduler& scheduler, TimePoint now);

 private:
  /// Tells, once, when something has stayed the same for too long.
  struct Patience {
    bool runs_out(bool stalled, std::uint64_t progress, TimePoint now) noexcept;

    std::uint64_t last_progress = 0;
    TimePoint deadline = no_deadline;
    bool was_stalled = false;
  };

  std::unordered_map<const Worker*, Patience> pinned_;
  Patience threads_;
};

}  // namespace ramie::detail
