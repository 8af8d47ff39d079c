#pragma once

// Parked fibers by deadline, earliest first. A heap with four children to a node is half as deep as a binary
// one, and the four lie together in 64 bytes.

#include <cstddef>
#include <vector>

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/time.hpp"

namespace ramie::detail {

class TimerHeap {
 public:
  [[nodiscard]] TimePoint earliest() const noexcept {
    return entries_.empty() ? no_deadline : entries_.front().deadline;
  }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

  void insert(Fiber& fiber, TimePoint deadline) {
    entries_.emplace_back();
    sift_up(entries_.size() - 1, {deadline, &fiber});
  }

  /// Does nothing if the fiber has been popped.
  void remove(Fiber& fiber) noexcept {
    const std::size_t slot = fiber.timer_slot;
    if (slot < entries_.size() && entries_[slot].fiber == &fiber) remove_at(slot);
  }

  Fiber& pop() noexcept {
    Fiber& fiber = *entries_.front().fiber;
    remove_at(0);
    return fiber;
  }

 private:
  struct Entry {
    TimePoint deadline;
    Fiber* fiber;
  };

  void place(std::size_t slot, Entry entry) noexcept {
    entries_[slot] = entry;
    entry.fiber->timer_slot = static_cast<std::uint32_t>(slot);
  }
  void sift_up(std::size_t slot, Entry entry) noexcept;
  void sift_down(std::size_t slot, Entry entry) noexcept;
  void remove_at(std::size_t slot) noexcept;

  std::vector<Entry> entries_;
};

}  // namespace ramie::detail
