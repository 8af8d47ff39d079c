#pragma once

// What the scenarios share. Any scenario may be cancelled at any wait, so its children check only what always
// holds, and it checks its totals with require_total().

#include <atomic>
#include <chrono>
#include <cstdint>
#include <utility>

#include <ramie/ramie.hpp>

#include "tests/support/sanitizers.hpp"

namespace ramie::stress {

using namespace std::chrono_literals;

inline constexpr bool sanitized = test::under_asan || test::under_tsan;

/// Seeded choices. Each fiber rolls its own.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  int between(int least, int most) { return least + static_cast<int>(bits() % (most - least + 1)); }
  bool one_in(int odds) { return between(1, odds) == 1; }
  /// From 1 to 2 to the `power`, as often small as large.
  int size(int power) { return between(1, 1 << between(0, power)); }
  /// Short enough to land together with a wake-up.
  std::chrono::microseconds moment() { return std::chrono::microseconds(size(9)); }
  Dice fork() { return Dice(bits()); }

 private:
  std::uint64_t state_;
};

/// Ends the process with a message.
[[noreturn]] void fail(const char* promise, SourceSite site = SourceSite::here());

inline void require(bool kept, const char* promise, SourceSite site = SourceSite::here()) {
  if (!kept) fail(promise, site);
}

/// `require`, for what holds only if the scenario was not cut short.
inline void require_total(bool kept, const char* promise, SourceSite site = SourceSite::here()) {
  throw_if_cancelled();
  require(kept, promise, site);
}

/// A move-only value that is counted while it exists.
class Token {
 public:
  explicit Token(int value = 0) : value_(value) { count(1); }
  Token(Token&& other) noexcept : Token(std::exchange(other.value_, -1)) {}
  Token& operator=(Token&& other) noexcept {
    value_ = std::exchange(other.value_, -1);
    return *this;
  }
  ~Token() { count(-1); }

  [[nodiscard]] int value() const { return value_; }
  static long alive() { return alive_; }

 private:
  static void count(long change) { alive_.fetch_add(change, std::memory_order_relaxed); }

  static inline std::atomic<long> alive_{0};
  int value_;
};

/// Calls `f` when it goes out of scope.
template <class F>
class AtExit {
 public:
  explicit AtExit(F f) : f_(std::move(f)) {}
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit() { f_(); }

 private:
  F f_;
};

/// Starts `count` children that call `body(index, dice)`.
void start_many(TaskGroup& group, Dice& dice, int count, auto body) {
  for (int index = 0; index < count; ++index) {
    const FiberOptions options{.compact = dice.one_in(8)};
    group.go(options, [=, own = dice.fork()]() mutable { body(index, own); });
  }
}

/// The same, and waits for them.
void run_many(Dice& dice, int count, auto body) {
  TaskGroup group;
  start_many(group, dice, count, body);
}

/// Sometimes yields, and now and then sleeps.
inline void dawdle(Dice& dice) {
  if (dice.one_in(4)) yield();
  if (dice.one_in(64)) sleep_for(dice.moment());
}

/// 0 + 1 + ... + (count - 1)
constexpr long sum_below(long count) { return count * (count - 1) / 2; }

}  // namespace ramie::stress
