#pragma once

// What a processor's two queues share: a bounded lock-free ring with one owner, from whose old end thieves
// take up to half at once. An item is either exposed, between the head and the tail, or hidden just outside
// them. Only the owner can take a hidden one, and that costs no atomic operation.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

/// What a queue had exposed at one moment.
struct QueueMark {
  std::uint32_t drains = 0;
  std::uint32_t end = 0;
};

template <class T, std::uint32_t Capacity>
class RunQueue {
  static_assert((Capacity & (Capacity - 1)) == 0, "positions wrap round at a power of two");

 public:
  /// Anyone. Moves the older half of the exposed items into `loot`, as far as it has room, and gives the
  /// count. The rest of `loot` may hold items that somebody else has taken.
  [[nodiscard]] std::uint32_t steal_half(std::span<T> loot) noexcept {
    for (;;) {
      Head head = head_.load(acquire);  // Pairs with the owner's change of tag.
      const std::int32_t present = distance(position(head), tail_.load(acquire));  // Pairs with end_at().
      if (present <= 0) return 0;
      const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(half_of(present), loot.size()));
      for (std::uint32_t i = 0; i < count; ++i) loot[i] = slot(position(head) + i).load(relaxed);
      if (head_.compare_exchange_strong(head, moved(head, position(head) + count), acq_rel)) return count;
    }
  }

  /// Anyone.
  [[nodiscard]] QueueMark mark() const noexcept { return {drains_.load(relaxed), tail_.load(relaxed)}; }

 protected:
  /// The position of the oldest exposed item, under a tag that the owner changes to fail every steal under
  /// way.
  using Head = std::uint64_t;
  static constexpr Head one_tag = Head{1} << 32;

  static std::uint32_t position(Head head) noexcept { return static_cast<std::uint32_t>(head); }
  static Head moved(Head head, std::uint32_t to) noexcept { return (head & ~(one_tag - 1)) | to; }
  static std::int32_t distance(std::uint32_t from, std::uint32_t to) noexcept {
    return static_cast<std::int32_t>(to - from);
  }
  /// Positions that were read at different moments may be out of order.
  static std::uint32_t count_between(std::uint32_t from, std::uint32_t to) noexcept {
    return static_cast<std::uint32_t>(std::max(distance(from, to), 0));
  }
  static std::int32_t half_of(std::int32_t count) noexcept { return count - count / 2; }

  /// Pairs with the steals that have freed the slots before it.
  [[nodiscard]] std::uint32_t first_exposed() const noexcept { return position(head_.load(acquire)); }

  [[nodiscard]] std::uint32_t exposed() const noexcept {
    const std::uint32_t first = first_exposed();
    return count_between(first, tail_.load(relaxed));
  }

  /// Publishes the slots before `end` to steal_half().
  void end_at(std::uint32_t end) noexcept { tail_.store(end, release); }

  [[nodiscard]] bool predates(std::uint32_t at, QueueMark mark) const noexcept {
    const std::int32_t left = distance(at, mark.end);
    return drains_.load(relaxed) == mark.drains && left > 0 && left <= static_cast<std::int32_t>(Capacity);
  }

  Atomic<T>& slot(std::uint32_t at) noexcept { return slots_[at % Capacity]; }
  [[nodiscard]] const Atomic<T>& slot(std::uint32_t at) const noexcept { return slots_[at % Capacity]; }

  Atomic<T> slots_[Capacity]{};
  Atomic<Head> head_{0};
  // Only the owner writes the rest.
  Atomic<std::uint32_t> tail_{0};
  /// How often a FreshQueue's tail has come back to the head, after which a position no longer tells an
  /// item's age.
  Atomic<std::uint32_t> drains_{0};
};

}  // namespace ramie::detail
