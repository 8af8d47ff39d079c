#pragma once

// A bounded lock-free queue with one owner. The owner adds at the new end and takes from either end, at the
// cost of one atomic operation; thieves take up to half at once from the old end.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

template <class T, std::uint32_t Capacity>
class RunQueue {
  static_assert((Capacity & (Capacity - 1)) == 0, "positions wrap round at a power of two");

 public:
  static constexpr std::uint32_t capacity = Capacity;

  /// Anyone. Exact only for the owner, and only while nobody steals.
  [[nodiscard]] std::uint32_t size() const noexcept {
    const std::uint32_t oldest = position(head_.load(acquire));  // Pairs with the CAS that frees slots.
    return static_cast<std::uint32_t>(std::max(distance(oldest, tail_.load(relaxed)), 0));
  }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// Owner only, while size() is below the capacity.
  void push(T item) noexcept {
    const std::uint32_t end = tail_.load(relaxed);
    slot(end).store(item, relaxed);
    tail_.store(end + 1, release);  // Publishes the slot to steal_half().
  }

  /// Owner only. Gives `T{}` if there is none.
  T pop_oldest() noexcept {
    for (Head head = head_.load(relaxed); position(head) != tail_.load(relaxed);) {
      if (head_.compare_exchange_weak(head, advanced(head, 1), acq_rel, relaxed)) {
        return slot(position(head)).load(relaxed);
      }
    }
    return T{};
  }

  /// Owner only. Whether pop_newest() would give `item`, unless it gives nothing.
  [[nodiscard]] bool is_newest(T item) const noexcept {
    return slots_[(tail_.load(relaxed) - 1) % Capacity].load(relaxed) == item;
  }

  /// Owner only. Gives `T{}` if there is none.
  [[gnu::always_inline]] T pop_newest() noexcept {
    const std::uint32_t end = tail_.load(relaxed);
    Head head = head_.load(relaxed);
    if (position(head) == end) return T{};
    if (highest_tail_ - end > Capacity) highest_tail_ = end;
    const std::uint32_t last = end - 1;

    if (out_of_reach(head, last)) {
      // Either steal_half() sees this tail, or the head that it started from is seen here.
      tail_.exchange(last, seq_cst);
      head = head_.load(seq_cst);
      if (out_of_reach(head, last)) return slot(last).load(relaxed);
    } else {
      tail_.store(last, release);
    }
    // A steal under way may cover this slot. Changing the tag makes it start again, and see the new tail.
    while (distance(position(head), last) >= 0) {
      if (head_.compare_exchange_weak(head, head + one_tag, seq_cst, relaxed)) {
        highest_tail_ = last;
        if (position(head) == last) drains_.store(drains_.load(relaxed) + 1, relaxed);
        return slot(last).load(relaxed);
      }
    }
    tail_.store(end, release);
    return T{};
  }

  /// Anyone. Moves the older half into `loot`, as far as it has room, and gives the count.
  std::uint32_t steal_half(std::span<T> loot) noexcept {
    for (;;) {
      Head head = head_.load(seq_cst);
      const std::int32_t present = distance(position(head), tail_.load(seq_cst));  // Pairs with pop_newest().
      if (present <= 0) return 0;
      const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(half_of(present), loot.size()));
      for (std::uint32_t i = 0; i < count; ++i) loot[i] = slot(position(head) + i).load(relaxed);
      if (head_.compare_exchange_strong(head, advanced(head, count), seq_cst)) return count;
    }
  }

  // Owner only, for prefetching: indices below the capacity, and whatever a slot holds or last held.
  [[nodiscard]] std::uint32_t next_index() const noexcept { return tail_.load(relaxed) % Capacity; }
  [[nodiscard]] std::uint32_t index_after_oldest(std::uint32_t steps) const noexcept {
    return (position(head_.load(relaxed)) + steps) % Capacity;
  }
  [[nodiscard]] T peek(std::uint32_t index) const noexcept { return slots_[index].load(relaxed); }

  /// What the queue held at one moment.
  struct Mark {
    std::uint32_t drains = 0;
    std::uint32_t end = 0;
  };

  /// Anyone.
  [[nodiscard]] Mark mark() const noexcept { return {drains_.load(relaxed), tail_.load(relaxed)}; }

  /// Anyone. A hint that the oldest item has been waiting since `mark`.
  [[nodiscard]] bool waiting_since(Mark mark) const noexcept {
    const std::int32_t left = distance(position(head_.load(relaxed)), mark.end);
    return drains_.load(relaxed) == mark.drains && left > 0 && left <= static_cast<std::int32_t>(Capacity) &&
           !empty();
  }

 private:
  /// The position of the oldest item, under a tag that the owner changes to fail every steal under way.
  using Head = std::uint64_t;
  static constexpr Head one_tag = Head{1} << 32;

  static std::uint32_t position(Head head) noexcept { return static_cast<std::uint32_t>(head); }
  static Head advanced(Head head, std::uint32_t count) noexcept {
    return (head & ~(one_tag - 1)) | (position(head) + count);
  }
  static std::int32_t distance(std::uint32_t from, std::uint32_t to) noexcept {
    return static_cast<std::int32_t>(to - from);
  }
  static std::int32_t half_of(std::int32_t count) noexcept { return count - count / 2; }

  /// Whether `at` lies beyond the most that a thief who read `head` can take, whichever tail it read.
  [[nodiscard]] bool out_of_reach(Head head, std::uint32_t at) const noexcept {
    const std::int32_t depth = distance(position(head), at);
    return depth > 0 && depth >= half_of(distance(position(head), highest_tail_));
  }

  Atomic<T>& slot(std::uint32_t at) noexcept { return slots_[at % Capacity]; }

  Atomic<Head> head_{0};
  Atomic<std::uint32_t> tail_{0};
  /// How often pop_newest() has taken the oldest item, which leaves the head where it was.
  Atomic<std::uint32_t> drains_{0};
  /// The owner's own: the furthest that the tail has been under the present tag.
  std::uint32_t highest_tail_ = 0;
  Atomic<T> slots_[Capacity]{};
};

}  // namespace ramie::detail
