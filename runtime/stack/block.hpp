#pragma once

// What a pool knows of its slots, 64 at a time. All of it is guarded by the pools' lock.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/os/time.hpp"

namespace ramie::detail {

class Slab;

/// A bit for each slot.
struct Block {
  static constexpr std::size_t slots = 64;
  using Bits = std::uint64_t;

  static constexpr Bits bit(int index) noexcept { return Bits{1} << index; }
  static constexpr Bits lowest(std::size_t count) noexcept {
    return count >= slots ? ~Bits{0} : (Bits{1} << count) - 1;
  }
  /// The unbroken run of `bits` that starts at `first`.
  static constexpr Bits run_from(int first, Bits bits) noexcept {
    return lowest(std::countr_one(bits >> first)) << first;
  }

  Bits free = 0;
  Bits dirty = 0;     ///< Taken since it was last wiped, so it may hold memory.
  Bits recent = 0;    ///< Given back since the last sweep.
  Bits guarded = 0;   ///< Has a marker or a protected guard.
  Bits protects = 0;  ///< Has a protected guard.
  TimePoint swept{};
  Slab* slab = nullptr;
  Block* next = nullptr;
  Block* previous = nullptr;
};

void for_each_bit(Block::Bits bits, auto visit) noexcept {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

class BlockList {
 public:
  [[nodiscard]] Block* front() const noexcept { return first_; }

  void push_front(Block& block) noexcept { insert(block, nullptr, first_); }
  void push_back(Block& block) noexcept { insert(block, last_, nullptr); }

  void remove(Block& block) noexcept {
    link_after(block.previous) = block.next;
    link_before(block.next) = block.previous;
  }

 private:
  Block*& link_after(Block* block) noexcept { return block != nullptr ? block->next : first_; }
  Block*& link_before(Block* block) noexcept { return block != nullptr ? block->previous : last_; }

  void insert(Block& block, Block* previous, Block* next) noexcept {
    block.previous = previous;
    block.next = next;
    link_after(previous) = link_before(next) = &block;
  }

  Block* first_ = nullptr;
  Block* last_ = nullptr;
};

}  // namespace ramie::detail
