#include "runtime/events/timer_heap.hpp"

#include <algorithm>

namespace ramie::detail {
namespace {

constexpr std::size_t arity = 4;
constexpr std::size_t parent_of(std::size_t slot) { return (slot - 1) / arity; }

}  // namespace

void TimerHeap::sift_up(std::size_t slot, Entry entry) noexcept {
  for (; slot > 0 && entry.deadline < entries_[parent_of(slot)].deadline; slot = parent_of(slot)) {
    place(slot, entries_[parent_of(slot)]);
  }
  place(slot, entry);
}

void TimerHeap::sift_down(std::size_t slot, Entry entry) noexcept {
  for (std::size_t first = slot * arity + 1; first < entries_.size(); first = slot * arity + 1) {
    std::size_t least = first;
    for (std::size_t child = first + 1; child < std::min(first + arity, entries_.size()); ++child) {
      if (entries_[child].deadline < entries_[least].deadline) least = child;
    }
    if (entry.deadline <= entries_[least].deadline) break;
    place(slot, entries_[least]);
    slot = least;
  }
  place(slot, entry);
}

void TimerHeap::remove_at(std::size_t slot) noexcept {
  const Entry last = entries_.back();
  entries_.pop_back();
  if (slot < entries_.size()) {
    if (slot > 0 && last.deadline < entries_[parent_of(slot)].deadline) {
      sift_up(slot, last);
    } else {
      sift_down(slot, last);
    }
  }
  constexpr std::size_t always_kept = 4096;
  if (entries_.capacity() > always_kept && entries_.size() < entries_.capacity() / 8)
    entries_.shrink_to_fit();
}

}  // namespace ramie::detail
