#pragma once

// Counts a SharedMutex's readers, in one word at first and in one stripe for each CPU once readers overlap.
// A reader may leave by another stripe than it came by: only the sum means anything. A writer closes every
// word and takes its count; what is added to a closed word is ignored.

#include <cstdint>

#include <ramie/detail/sync_atomic.hpp>

namespace ramie::detail {

class ReaderCount {
 public:
  enum class Departure : std::uint8_t {
    counted,
    closed,    ///< A writer has taken the count, and has to be told.
    unmatched  ///< There was no reader.
  };

  constexpr ReaderCount() noexcept = default;
  ReaderCount(const ReaderCount&) = delete;
  ReaderCount& operator=(const ReaderCount&) = delete;
  ~ReaderCount() { delete[] stripes_.load(relaxed); }

  static bool is_open(std::int64_t word) noexcept { return word > closed / 2; }

  /// Gives the word as it was. The reader is in if that `is_open`.
  std::int64_t arrive() noexcept { return word().fetch_add(1, acquire); }  // Pairs with open().

  Departure depart() noexcept {
    SyncAtomic<std::int64_t>& mine = word();
    const bool only_word = &mine == &first_;
    const std::int64_t before = mine.fetch_sub(1, release);  // Pairs with close().
    if (!is_open(before)) return Departure::closed;
    return only_word && before <= 0 ? Departure::unmatched : Departure::counted;
  }

  /// Takes back an `unmatched` departure.
  void undo_departure() noexcept { first_.fetch_add(1, relaxed); }

  [[nodiscard]] bool striped() const noexcept { return stripes_.load(relaxed) != nullptr; }
  [[nodiscard]] bool looks_open() const noexcept { return is_open(first_.load(relaxed)); }

  // One caller at a time:

  /// While open. Does nothing if memory is short.
  void add_stripes() noexcept;
  /// Gives the number of readers.
  std::int64_t close() noexcept;
  void open(std::int64_t readers) noexcept;

 private:
  static constexpr std::int64_t closed = -(std::int64_t{1} << 62);

  struct alignas(128) Stripe {  // Cache lines are fetched in pairs.
    SyncAtomic<std::int64_t> count{0};
  };

  static unsigned stripe_index() noexcept;

  SyncAtomic<std::int64_t>& word() noexcept {
    Stripe* stripes = stripes_.load(acquire);  // Pairs with add_stripes().
    return stripes == nullptr ? first_ : stripes[stripe_index()].count;
  }

  SyncAtomic<std::int64_t> first_{0};
  SyncAtomic<Stripe*> stripes_{nullptr};
};

}  // namespace ramie::detail
