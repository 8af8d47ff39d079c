#pragma once

// A timer is a channel with a due time. It takes a place in the runtime only while somebody waits on it, so
// one that is dropped or stopped costs nothing, and plain threads can use one without a runtime.

#include <ramie/chan.hpp>
#include <ramie/clock.hpp>
#include <ramie/detail/deadline.hpp>

namespace ramie {

/// A channel that gives one value, the time at which it was due. Copies are the same timer.
class Timer : public Receiver<Clock::time_point> {
 public:
  /// A stopped timer, for `reset` to start.
  Timer();
  explicit Timer(Timeout delay);
  explicit Timer(detail::Deadline due);

  /// No value is received after this, even one that was already due. False if the timer had been stopped, or
  /// its value received. Receivers go on waiting.
  bool stop() const;  // NOLINT(*-use-nodiscard)

  /// `stop`, whose result it gives, and a new start in one step.
  bool reset(Timeout delay) const;         // NOLINT(*-use-nodiscard)
  bool reset(detail::Deadline due) const;  // NOLINT(*-use-nodiscard)

  /// The receiving side alone, which keeps the timer going.
  [[nodiscard]] const Receiver& channel() const noexcept { return *this; }
};

/// A channel that gives the time of a tick once each period, without drifting. A slow receiver gets the first
/// tick that it missed, and the others are dropped. Copies are the same ticker.
class Ticker : public Receiver<Clock::time_point> {
 public:
  /// Throws `std::invalid_argument` unless `period` is positive.
  explicit Ticker(Timeout period);

  /// No tick is received after this, even one that was already due. Receivers go on waiting.
  void stop() const;

  /// `stop`, and a new start with this period in one step. Throws as the constructor does.
  void reset(Timeout period) const;

  /// The receiving side alone, which keeps the ticker going.
  [[nodiscard]] const Receiver& channel() const noexcept { return *this; }
};

/// The channel of a new `Timer`.
[[nodiscard]] inline Receiver<Clock::time_point> after(Timeout delay) { return Timer(delay); }

}  // namespace ramie

template <>
inline constexpr bool std::ranges::disable_sized_range<ramie::Timer> = true;
template <>
inline constexpr bool std::ranges::disable_sized_range<ramie::Ticker> = true;
