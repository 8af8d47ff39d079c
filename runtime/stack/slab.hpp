#pragma once

// A slab is one mapping, cut into slots: a guard, and above it a stack. Sixty-four slots make a block, which
// shares no page table with its neighbours, so that an idle block costs nothing at all.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/stack/block.hpp"
#include "runtime/stack/pages.hpp"
#include "runtime/stack/stack.hpp"

namespace ramie::detail {

struct SlotLayout {
  /// For stacks with `usable` bytes, a whole number of pages.
  static SlotLayout for_stack(std::size_t usable) noexcept;

  [[nodiscard]] std::size_t stride() const noexcept { return guard + stack; }

  std::size_t guard;
  std::size_t stack;
};

/// One guard and its stack.
struct Slot {
  /// The slot that holds `address`; false if there is none. Safe in a handler of faults.
  static Slot at(const void* address) noexcept;

  explicit operator bool() const noexcept { return slab != nullptr; }

  [[nodiscard]] Pages whole() const noexcept;
  [[nodiscard]] Pages guard() const noexcept;
  [[nodiscard]] Pages stack_pages() const noexcept;
  [[nodiscard]] Stack stack(GuardKind guard) const noexcept;
  [[nodiscard]] Block& block() const noexcept;
  [[nodiscard]] int place_in_block() const noexcept { return static_cast<int>(index % Block::slots); }
  [[nodiscard]] Block::Bits bit() const noexcept { return Block::bit(place_in_block()); }

  Slab* slab = nullptr;
  std::size_t index = 0;
};

class Slab {
 public:
  /// Where stacks start. Aligned tops all compete for a few sets of the caches and the TLB. Staggered ones
  /// may cost a second page, and their blocks share a page table at each end.
  enum class Tops : std::uint8_t { staggered, aligned };

  /// Null if the system refuses the address space, or would have less than `spare` bytes of it left.
  static std::unique_ptr<Slab> map(SlotLayout layout, std::size_t slots, Tops tops,
                                   std::size_t spare) noexcept;

  Slab(Pages mapping, SlotLayout layout, std::size_t slots, Tops tops);
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab();

  [[nodiscard]] std::size_t size() const noexcept { return slots_; }
  [[nodiscard]] std::span<Block> blocks() noexcept { return blocks_; }
  [[nodiscard]] Slot slot(const Block& block, int bit) noexcept;
  [[nodiscard]] Slot slot_at(const void* address) noexcept;

  /// Gives the system back the memory and the page tables of `slots`. Returns those that lost their guards.
  Block::Bits wipe(const Block& block, Block::Bits slots) noexcept;

  /// How many of its stacks are out. Guarded by the pools' lock.
  std::size_t taken = 0;

 private:
  friend struct Slot;

  Pages mapping_;
  std::byte* base_;
  SlotLayout layout_;
  std::size_t slots_;
  Tops tops_;
  std::vector<Block> blocks_;
};

inline Pages Slot::whole() const noexcept {
  return {slab->base_ + index * slab->layout_.stride(), slab->layout_.stride()};
}
inline Pages Slot::guard() const noexcept { return {whole().begin, slab->layout_.guard}; }
inline Pages Slot::stack_pages() const noexcept { return {guard().end(), slab->layout_.stack}; }
inline Block& Slot::block() const noexcept { return slab->blocks_[index / Block::slots]; }

}  // namespace ramie::detail
