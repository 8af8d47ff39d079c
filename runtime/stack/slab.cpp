#include "runtime/stack/slab.hpp"

#include <bit>
#include <map>
#include <new>

#include "runtime/stack/guard.hpp"
#include "runtime/stack/stack_locks.hpp"

namespace ramie::detail {
namespace {

constexpr std::size_t least_guard = 28 << 10;  // Each 4 KiB more costs every fiber 8 bytes of page table.

/// Every slab, by the end of its mapping.
using SlabIndex = std::map<std::uintptr_t, Slab*>;

SlabIndex& slab_index() {
  static auto& index = *new SlabIndex;
  return index;
}

}  // namespace

SlotLayout SlotLayout::for_stack(std::size_t usable) noexcept {
  const std::size_t stack = usable + page_size;  // The top lies anywhere in the last page.
  return {round_up(stack + least_guard, page_table_span / Block::slots) - stack, stack};
}

Slot Slot::at(const void* address) noexcept {
  const Locked locked(stack_locks.slab_index);
  const auto found = slab_index().upper_bound(address_of(address));
  return found != slab_index().end() ? found->second->slot_at(address) : Slot{};
}

Stack Slot::stack(GuardKind guard) const noexcept {
  constexpr std::size_t step = 192;  // Three cache lines, which is about what a switch touches.
  constexpr std::size_t steps = 16;
  const std::size_t offset = slab->tops_ == Slab::Tops::staggered ? index % steps * step : 0;
  return {whole().end() - offset - static_cast<std::size_t>(guard)};
}

std::unique_ptr<Slab> Slab::map(SlotLayout layout, std::size_t slots, Tops tops, std::size_t spare) noexcept {
  if (tops == Tops::staggered)
    layout.guard += page_size;  // An odd number of pages reaches every set of the TLB.
  const std::size_t size = slots * layout.stride() + page_table_span;  // With room to align the first slot.
  spare = round_up(spare, page_size);  // Or munmap() would refuse what is kept.
  const Pages mapping = map_pages(size + spare);
  if (mapping.size == 0) return nullptr;
  if (spare != 0) unmap_pages({mapping.begin, spare});
  const Pages kept{mapping.begin + spare, size};
  try {
    return std::make_unique<Slab>(kept, layout, slots, tops);
  } catch (const std::bad_alloc&) {
    unmap_pages(kept);
    return nullptr;
  }
}

Slab::Slab(Pages mapping, SlotLayout layout, std::size_t slots, Tops tops)
    : mapping_(mapping),
      base_(mapping.begin + -address_of(mapping.begin) % page_table_span),
      layout_(layout),
      slots_(slots),
      tops_(tops),
      blocks_(round_up(slots, Block::slots) / Block::slots) {
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    blocks_[i] = {.free = Block::lowest(slots - i * Block::slots), .slab = this};
  }
  // Pieces that mprotect splits off merge again only if the mapping was written to while it was whole.
  *static_cast<volatile std::byte*>(base_) = std::byte{};
  advise({base_, page_size}, Advice::drop);

  // The handler of faults takes the index's lock, so the allocator is called outside it.
  SlabIndex entry{{address_of(mapping_.end()), this}};
  SlabIndex& index = slab_index();
  const Locked locked(stack_locks.slab_index);
  index.merge(entry);
}

Slab::~Slab() {
  SlabIndex::node_type entry;
  {
    const Locked locked(stack_locks.slab_index);
    entry = slab_index().extract(address_of(mapping_.end()));
  }
  unmap_pages(mapping_);
  for (const Block& block : blocks_) forget_protected_guards(std::popcount(block.protects));
}

Slot Slab::slot(const Block& block, int bit) noexcept {
  return {this, static_cast<std::size_t>(&block - blocks_.data()) * Block::slots + bit};
}

Slot Slab::slot_at(const void* address) noexcept {
  const std::size_t index = (address_of(address) - address_of(base_)) / layout_.stride();
  return index < slots_ ? Slot{this, index} : Slot{};
}

Block::Bits Slab::wipe(const Block& block, Block::Bits slots) noexcept {
  Block::Bits unguarded = 0;
  while (slots != 0) {
    const int first = std::countr_zero(slots);
    const Block::Bits run = Block::run_from(first, slots);
    const Pages pages{slot(block, first).whole().begin, std::popcount(run) * layout_.stride()};
    if (reset_pages(pages)) {
      unguarded |= run;
    } else {
      advise(pages, Advice::drop);  // Needs no mapping, and leaves the guards.
    }
    slots &= ~run;
  }
  return unguarded;
}

}  // namespace ramie::detail
