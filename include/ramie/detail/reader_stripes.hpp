#pragma once

// Counts a SharedMutex's readers in one stripe for each CPU. A reader may leave by another stripe than it
// came by: only the sum means anything. A writer closes every stripe and takes its count; what is added to a
// closed one is ignored.

#include <cstdint>

#include <ramie/detail/sync_atomic.hpp>

namespace ramie::detail {

class ReaderStripes {
 public:
  constexpr ReaderStripes() noexcept = default;
  ReaderStripes(const ReaderStripes&) = delete;
  ReaderStripes& operator=(const ReaderStripes&) = delete;
  ~ReaderStripes() { delete[] stripes_; }

  [[nodiscard]] bool seem_open() const noexcept { return open_.load(acquire); }  // Pairs with open().

  // Once they have seemed open. Each gives false if the stripe is closed.
  bool arrive() noexcept { return is_open(mine().fetch_add(1, acquire)); }  // Pairs with open().
  bool depart() noexcept { return is_open(mine().fetch_sub(1, release)); }  // Pairs with close().

  // One caller at a time:

  /// Does nothing if they are open, or memory is short.
  void open() noexcept;
  /// Gives their sum, or 0 if they were closed.
  std::int64_t close() noexcept;

 private:
  static constexpr std::int64_t closed = -(std::int64_t{1} << 62);

  struct alignas(128) Stripe {  // Cache lines are fetched in pairs.
    SyncAtomic<std::int64_t> count{0};
  };

  static bool is_open(std::int64_t word) noexcept { return word > closed / 2; }
  static unsigned index() noexcept;
  [[nodiscard]] SyncAtomic<std::int64_t>& mine() const noexcept { return stripes_[index()].count; }

  Stripe* stripes_ = nullptr;
  SyncAtomic<bool> open_{false};
};

}  // namespace ramie::detail
