#pragma once

#include <chrono>
#include <cstdint>

namespace ramie {

/// The clock of every deadline: monotonic, and virtual under `simulate`. Its time points are those of
/// `std::chrono::steady_clock`, so either clock's can be given to Ramie.
struct Clock {
  using duration = std::chrono::nanoseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::steady_clock::time_point;
  static constexpr bool is_steady = true;

  static time_point now() noexcept;
};

/// The deadline of a wait that has none.
inline constexpr Clock::time_point no_deadline = Clock::time_point::max();

/// Any `std::chrono::duration`, rounded up to whole nanoseconds and saturated, so that `hours::max()` means
/// "for ever" instead of overflowing.
class Timeout {
 public:
  template <class Rep, class Period>
  constexpr Timeout(std::chrono::duration<Rep, Period> d) noexcept {  // NOLINT(*-explicit-*)
    using Wide = std::chrono::duration<double>;
    constexpr Wide longest{9e9};  // Just short of what 64 bits of nanoseconds hold.
    if (Wide(d) >= longest) {
      length_ = Clock::duration::max();
    } else if (d > d.zero()) {
      length_ = std::chrono::ceil<Clock::duration>(d);
    }
  }

  /// Never negative.
  [[nodiscard]] constexpr Clock::duration length() const noexcept { return length_; }

  /// When a wait of this length that began at `start` ends.
  [[nodiscard]] constexpr Clock::time_point after(Clock::time_point start) const noexcept {
    return start >= no_deadline - length_ ? no_deadline : start + length_;
  }

  /// When a wait of this length that begins now ends. A wait of no length gets a time long past.
  [[nodiscard]] Clock::time_point deadline() const noexcept {
    return length_.count() == 0 ? Clock::time_point{} : after(Clock::now());
  }

 private:
  Clock::duration length_{0};
};

}  // namespace ramie
