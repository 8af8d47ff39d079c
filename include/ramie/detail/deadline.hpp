#pragma once

#include <chrono>
#include <concepts>

#include <ramie/clock.hpp>

namespace ramie::detail {

/// A time point of any clock, as the standard library's `_until` members take. One of another clock is
/// converted once, so later changes to that clock are not followed.
class Deadline {
 public:
  /// None, so that `set_deadline({})` clears a deadline.
  Deadline() = default;
  Deadline(Clock::time_point when) noexcept : time_(when) {}  // NOLINT(*-explicit-*)

  template <class C, class D>
  Deadline(std::chrono::time_point<C, D> when) noexcept {  // NOLINT(*-explicit-*)
    if constexpr (std::same_as<C, Clock::time_point::clock>) {
      time_ = Timeout(when.time_since_epoch()).after({});
    } else {
      using Wide = std::chrono::duration<long double, std::nano>;
      time_ = Timeout(Wide(when.time_since_epoch()) - Wide(C::now().time_since_epoch())).deadline();
    }
  }

  [[nodiscard]] Clock::time_point time() const noexcept { return time_; }

 private:
  Clock::time_point time_ = no_deadline;
};

}  // namespace ramie::detail
