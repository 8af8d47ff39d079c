#pragma once

#include <chrono>
#include <ctime>

#include <ramie/clock.hpp>

namespace ramie::detail {

using Duration = Clock::duration;
using TimePoint = Clock::time_point;
using namespace std::chrono_literals;

/// Real time, which the runtime's own threads keep even during a simulation.
inline TimePoint real_now() noexcept {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return TimePoint(std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec));
}

inline timespec to_timespec(Duration duration) noexcept {
  if (duration <= 0ns) return {0, 1};  // A zero would disarm a timerfd.
  return {duration / 1s, (duration % 1s).count()};
}

}  // namespace ramie::detail
