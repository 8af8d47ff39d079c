#pragma once

// A RunQueue whose owner takes the oldest item. Its hidden items lie before the head: the owner claims
// several at once, as a thief would, and leaves them in their slots.

#include "runtime/scheduler/run_queue.hpp"

namespace ramie::detail {

/// Only the owner calls, unless a comment says otherwise.
template <class T, std::uint32_t Capacity>
class ReadyQueue : public RunQueue<T, Capacity> {
 public:
  /// Whether `count` more items fit.
  [[nodiscard]] bool has_room(std::uint32_t count) noexcept {
    const auto fits = [&] { return this->tail_.load(relaxed) - next() <= Capacity - count; };
    if (fits()) [[likely]]
      return true;
    if (!has_hidden()) hide(this->first_exposed(), 0);
    return fits();
  }

  /// After has_room().
  void push(T item) noexcept {
    const std::uint32_t end = this->tail_.load(relaxed);
    this->slot(end).store(item, relaxed);
    this->end_at(end + 1);
  }

  /// Gives `T{}` if there is none. It may hide up to `batch` more.
  [[gnu::always_inline]] T pop(std::uint32_t batch) noexcept {
    if (!has_hidden()) [[unlikely]] {
      if (next() == this->tail_.load(relaxed) || !claim(1 + batch)) return T{};
    }
    const std::uint32_t at = next();
    next_.store(at + 1, relaxed);
    return this->slot(at).load(relaxed);
  }

  /// Gives the hidden items back their place at the front.
  void expose() noexcept {
    const std::uint32_t count = hidden();
    if (count == 0) return;
    auto head = this->head_.load(acquire);  // As in first_exposed().
    do {
      // They move up over the slots that thieves have emptied meanwhile.
      const std::uint32_t first = this->position(head) - count;
      for (std::uint32_t i = count; i-- != 0;)
        this->slot(first + i).store(this->slot(next() + i).load(relaxed), relaxed);
      hide(first, count);
    } while (!this->head_.compare_exchange_strong(head, this->moved(head + this->one_tag, next()), acq_rel));
    hide(next(), 0);
  }

  // Anyone; the answers are hints.
  [[nodiscard]] std::uint32_t size() const noexcept { return this->exposed() + hidden(); }
  [[nodiscard]] bool has_hidden() const noexcept { return next() != end_of_hidden_.load(relaxed); }
  /// Whether the oldest item has been waiting since `mark`.
  [[nodiscard]] bool waiting_since(QueueMark mark) const noexcept {
    return this->predates(has_hidden() ? next() : this->first_exposed(), mark);
  }

  // For prefetching: indices below the capacity, and whatever a slot holds or last held.
  [[nodiscard]] std::uint32_t push_index() const noexcept { return this->tail_.load(relaxed) % Capacity; }
  [[nodiscard]] std::uint32_t pop_index(std::uint32_t ahead) const noexcept {
    return (next() + ahead) % Capacity;
  }
  [[nodiscard]] T peek(std::uint32_t index) const noexcept { return this->slot(index).load(relaxed); }

 private:
  [[nodiscard]] std::uint32_t next() const noexcept { return next_.load(relaxed); }
  [[nodiscard]] std::uint32_t hidden() const noexcept {
    return this->count_between(next(), end_of_hidden_.load(relaxed));
  }

  void hide(std::uint32_t first, std::uint32_t count) noexcept {
    next_.store(first, relaxed);
    end_of_hidden_.store(first + count, relaxed);
  }

  /// Hides up to `most` items from the head. False if there are none.
  [[gnu::noinline]] bool claim(std::uint32_t most) noexcept {
    for (auto head = this->head_.load(acquire);;) {  // As in first_exposed().
      const std::uint32_t first = this->position(head);
      const std::uint32_t count = std::min(most, this->tail_.load(relaxed) - first);
      if (count == 0 ||
          this->head_.compare_exchange_weak(head, this->moved(head, first + count), acq_rel, acquire)) {
        hide(first, count);
        return count != 0;
      }
    }
  }

  /// The position of the first hidden item. With none, that of the head when the owner last looked.
  Atomic<std::uint32_t> next_{0};
  Atomic<std::uint32_t> end_of_hidden_{0};
};

}  // namespace ramie::detail
