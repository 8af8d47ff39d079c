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
  /// A loop of `count` iterations that ends within the first step has nothing to learn from the clock.
  explicit Grain(std::uint64_t count) noexcept {
    if (count > chunks_per_step) timed_at_ = Clock::now();
  }

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }

  /// True before the first chunk and then before every few: the time for checks that tiny chunks would feel.
  [[nodiscard]] bool begins_step() const noexcept { return chunks_ % chunks_per_step == 0; }

  /// After each chunk, which `ran` fewer iterations than size() if it was cut short or dealt smaller.
  /// `shared` says that the loop has lasted long enough for another fiber to join it.
  void adapt(std::uint64_t ran, bool shared) noexcept {
    size_ = std::min(size_, ran);
    untimed_ += ran;
    if (++chunks_ % chunks_per_step != 0) return;
    if (shared || fitting_ < small_chunk || size_ >= small_chunk) measure();
    size_ = std::min(size_ * max_growth, fitting_);
  }

 private:
  static constexpr unsigned chunks_per_step = 3;
  static constexpr Clock::duration chunk_target = std::chrono::microseconds(50);
  static constexpr std::uint64_t max_growth = 8;
  static constexpr std::uint64_t small_chunk = 64;  // Smaller chunks of quick bodies would feel the clock.
  static constexpr std::uint64_t largest = std::uint64_t{1} << 40;

  void measure() noexcept {
    const Clock::time_point now = Clock::now();
    const Clock::duration elapsed = std::max(now - timed_at_, Clock::duration{1});
    fitting_ = std::clamp<std::uint64_t>(untimed_ * chunk_target.count() / elapsed.count(), 1, largest);
    timed_at_ = now;
    untimed_ = 0;
  }

  std::uint64_t size_ = 1;
  /// The size that would take `chunk_target`, by the latest measurement.
  std::uint64_t fitting_ = 1;
  /// The iterations since `timed_at_`.
  std::uint64_t untimed_ = 0;
  unsigned chunks_ = 0;
  Clock::time_point timed_at_{};
};

}  // namespace ramie::detail
