#pragma once

// A pause after an experiment that failed. It doubles for as long as each next one fails at once, so a steady
// load soon pays for few experiments, and a change is noticed in about the time that the load had lasted.

#include <algorithm>

#include <ramie/detail/atomic.hpp>

#include "runtime/os/time.hpp"

namespace ramie::detail {

/// Anyone may call. A lost update does no harm.
class Cooldown {
 public:
  [[nodiscard]] bool lasts_at(TimePoint now) const noexcept { return now < end_.load(relaxed); }

  void begin(TimePoint now) noexcept {
    const TimePoint end = end_.load(relaxed);
    if (now < end) return;
    const Duration last = length_.load(relaxed);
    const Duration length = now - end < 2 * last ? std::min(2 * last, longest) : shortest;
    length_.store(length, relaxed);
    end_.store(now + length, relaxed);
  }

  void cancel() noexcept { end_.store({}, relaxed); }

 private:
  static constexpr Duration shortest = 4ms;
  static constexpr Duration longest = 64ms;

  Atomic<TimePoint> end_{};
  Atomic<Duration> length_{shortest};
};

}  // namespace ramie::detail
