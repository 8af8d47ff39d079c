#pragma once

// A RunQueue whose owner takes the newest item. Its hidden items lie after the tail.

#include "runtime/scheduler/run_queue.hpp"

namespace ramie::detail {

/// Only the owner calls, unless a comment says otherwise.
template <class T, std::uint32_t Capacity>
class FreshQueue : public RunQueue<T, Capacity> {
 public:
  /// False if it is full. Up to twice `batch` items may stay hidden, but no more than are exposed.
  [[nodiscard, gnu::always_inline]] bool try_push(T item, std::uint32_t batch) noexcept {
    const std::uint32_t tail = this->tail_.load(relaxed);
    const std::uint32_t exposed = tail - this->first_exposed();
    const std::uint32_t hidden = this->hidden();
    if (exposed + hidden == Capacity) [[unlikely]]
      return false;
    this->slot(tail + hidden).store(item, relaxed);
    this->hidden_.store(hidden + 1, relaxed);
    if (hidden >= exposed || hidden >= 2 * batch) [[unlikely]]
      expose();
    return true;
  }

  /// Whether pop() would give `item`, unless it gives nothing.
  [[nodiscard]] bool is_newest(T item) const noexcept {
    return this->slot(this->tail_.load(relaxed) + this->hidden() - 1).load(relaxed) == item;
  }

  /// Gives `T{}` if there is none. It may hide up to `batch` more, but not over a quarter of them, which
  /// leaves room for the pushes that follow.
  [[gnu::always_inline]] T pop(std::uint32_t batch) noexcept {
    std::uint32_t hidden = this->hidden();
    if (hidden == 0) [[unlikely]] {
      if (this->first_exposed() == this->tail_.load(relaxed) || (hidden = withdraw(batch)) == 0) return T{};
    }
    this->hidden_.store(hidden - 1, relaxed);
    return this->slot(this->tail_.load(relaxed) + hidden - 1).load(relaxed);
  }

  /// The oldest exposed item, or `T{}`.
  T pop_oldest() noexcept {
    T item{};
    return this->steal_half({&item, 1}) != 0 ? item : T{};
  }

  void expose() noexcept {
    this->end_at(this->tail_.load(relaxed) + this->hidden());
    this->hidden_.store(0, relaxed);
  }

  /// Anyone. A hint that the oldest exposed item has been waiting since `mark`.
  [[nodiscard]] bool waiting_since(QueueMark mark) const noexcept {
    return this->predates(this->first_exposed(), mark) && this->exposed() != 0;
  }

 private:
  /// Moves the tail back, and gives the number of items that are now after it.
  [[gnu::noinline]] std::uint32_t withdraw(std::uint32_t batch) noexcept {
    const std::uint32_t end = this->tail_.load(relaxed);
    const std::uint32_t first = end - 1 - std::min(batch, this->exposed() / 4);
    this->end_at(first);
    // A steal under way may cover those slots. Changing the tag makes it start again, and see the new tail.
    const std::uint32_t head = this->position(this->head_.fetch_add(this->one_tag, acq_rel));
    if (this->distance(head, first) > 0) return end - first;
    this->drains_.store(this->drains_.load(relaxed) + 1, relaxed);
    this->end_at(head);
    return end - head;
  }
};

}  // namespace ramie::detail
