#pragma once

// A RunQueue whose owner takes the newest item. Its hidden items lie between the tail and the top.

#include "runtime/scheduler/run_queue.hpp"

namespace ramie::detail {

/// Only the owner calls, unless a comment says otherwise.
template <class T, std::uint32_t Capacity>
class FreshQueue : public RunQueue<T, Capacity> {
 public:
  /// False if it is full. Up to twice `batch` items may stay hidden, but no more than are exposed.
  [[nodiscard, gnu::always_inline]] bool try_push(T item, std::uint32_t batch) noexcept {
    const std::uint32_t at = top();
    const std::uint32_t first = this->first_exposed();
    if (at - first == Capacity) [[unlikely]]
      return false;
    this->slot(at).store(item, relaxed);
    top_.store(at + 1, relaxed);
    const std::uint32_t tail = this->tail_.load(relaxed);
    if (at - tail >= tail - first || at - tail >= 2 * batch) [[unlikely]]
      expose();
    return true;
  }

  /// Whether pop() would give `item`, unless it gives nothing.
  [[nodiscard]] bool is_newest(T item) const noexcept { return this->slot(top() - 1).load(relaxed) == item; }

  /// Gives `T{}` if there is none. It may hide up to `batch` more, but not over a quarter of them, which
  /// leaves room for the pushes that follow.
  [[gnu::always_inline]] T pop(std::uint32_t batch) noexcept {
    const std::uint32_t end = top();
    if (end == this->tail_.load(relaxed)) [[unlikely]] {
      if (end == this->first_exposed() || !withdraw(batch)) return T{};
    }
    top_.store(end - 1, relaxed);
    return this->slot(end - 1).load(relaxed);
  }

  /// The oldest exposed item, or `T{}`.
  T pop_oldest() noexcept {
    T item{};
    return this->steal_half({&item, 1}) != 0 ? item : T{};
  }

  void expose() noexcept { this->end_at(top()); }

  // Anyone; the answers are hints.
  [[nodiscard]] std::uint32_t size() const noexcept {
    return this->count_between(this->first_exposed(), top());
  }
  [[nodiscard]] bool has_hidden() const noexcept { return this->tail_.load(relaxed) != top(); }
  /// Whether the oldest exposed item has been waiting since `mark`.
  [[nodiscard]] bool waiting_since(QueueMark mark) const noexcept {
    return this->predates(this->first_exposed(), mark) && this->exposed() != 0;
  }

 private:
  [[nodiscard]] std::uint32_t top() const noexcept { return top_.load(relaxed); }

  /// Moves the tail back. False if thieves have taken everything.
  [[gnu::noinline]] bool withdraw(std::uint32_t batch) noexcept {
    const std::uint32_t first = top() - 1 - std::min(batch, this->exposed() / 4);
    this->end_at(first);
    // A steal under way may cover those slots. Changing the tag makes it start again, and see the new tail.
    const std::uint32_t head = this->position(this->head_.fetch_add(this->one_tag, acq_rel));
    if (this->distance(head, first) > 0) return true;
    this->drains_.store(this->drains_.load(relaxed) + 1, relaxed);
    this->end_at(head);
    return head != top();
  }

  Atomic<std::uint32_t> top_{0};
};

}  // namespace ramie::detail
