#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include <ramie/clock.hpp>

namespace ramie::detail {

/// How many iterations one fiber asks for at a time. It starts at one, since nothing is known of the body,
/// and settles where a chunk takes some tens of microseconds: too long for the dealing to matter, and short
/// enough to balance the load and to notice a cancellation.
class Grain {
 public:
  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

  /// True before the first chunk and then before every few: the time for checks that tiny chunks would feel.
  [[nodiscard]] bool begins_step() const noexcept { return chunks_ % chunks_per_step == 0; }

  /// After each chunk. `shared` says that the loop has lasted long enough for another fiber to join it.
  void adapt(bool shared) noexcept {
    if (++chunks_ % chunks_per_step != 0) return;
    Clock::duration elapsed{0};
    if (shared || size_ >= largest_untimed) {
      const Clock::time_point now = Clock::now();
      if (step_began_ != Clock::time_point{}) elapsed = now - step_began_;
      step_began_ = now;
    }
    if (elapsed * max_growth <= step_target) {
      size_ = std::min(size_ * max_growth, largest);
    } else {
      size_ = std::max<std::uint64_t>(1, size_ * step_target.count() / elapsed.count());
      size_ = std::min(size_, largest);
    }
  }

  /// After a chunk that was cut short or smaller than asked for, so that the size follows what was timed.
  void limit(std::uint64_t size) noexcept { size_ = std::min(size_, size); }

 private:
  static constexpr unsigned chunks_per_step = 3;
  static constexpr Clock::duration step_target = std::chrono::microseconds(150);
  static constexpr std::uint64_t max_growth = 8;
  static constexpr std::uint64_t largest_untimed = 64;  // A tiny loop reads no clock.
  static constexpr std::uint64_t largest = std::uint64_t{1} << 40;

  std::uint64_t size_ = 1;
  unsigned chunks_ = 0;
  Clock::time_point step_began_{};
};

}  // namespace ramie::detail
