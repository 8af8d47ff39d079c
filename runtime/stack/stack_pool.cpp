#include "runtime/stack/stack_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "runtime/stack/stack_locks.hpp"

namespace ramie::detail {
namespace {

constexpr std::size_t first_slab_bytes = 64 << 20;
constexpr std::size_t most_slab_slots = 16'384;  // One survivor keeps a whole slab's addresses.
constexpr std::size_t staggered_slots = 1'024;   // More stacks than this do not fit the caches anyway.
/// Under `ulimit -v`, a slab takes at most this share of the limit and leaves as much for malloc and threads.
constexpr std::size_t limit_share = 8;

Atomic<StackPool*> newest_pool{nullptr};

/// The most stacks that are taken under one hold of the lock.
constexpr std::size_t batch = 16;

/// Calls `visit` for each of the block's `slots`.
void for_each_slot(Block& block, Block::Bits slots, auto visit) noexcept {
  for_each_bit(slots, [&](int bit) { visit(block.slab->slot(block, bit)); });
}

GuardKind guard_of(Slot slot) noexcept {
  if ((slot.block().protects & slot.bit()) != 0) return GuardKind::protected_pages;
  return (slot.block().guarded & slot.bit()) != 0 ? GuardKind::marker : GuardKind::moving;
}

/// Up to `count` free slots, those that still have their memory first.
Block::Bits choose_slots(const Block& block, std::size_t count) noexcept {
  Block::Bits chosen = 0;
  for (Block::Bits left : {block.free & block.dirty, block.free & ~block.dirty}) {
    for (; left != 0 && count != 0; left &= left - 1, --count) chosen |= left & -left;
  }
  return chosen;
}

/// Gives `slots`, which are out, lasting guards as far as those go. Lets the lock go meanwhile.
void guard_slots(Block& block, Block::Bits slots) noexcept {
  std::array<Pages, batch> guards;
  std::size_t count = 0;
  for_each_slot(block, slots, [&](Slot slot) { guards[count++] = slot.guard(); });
  stack_locks.pools.unlock();
  const bool marked = install_marker_guards(std::span(guards).first(count));
  stack_locks.pools.lock();
  if (marked) {
    block.guarded |= slots;
    return;
  }
  for_each_slot(block, slots, [&](Slot slot) {
    if (install_protected_guard(slot.guard())) block.protects |= slot.bit();
  });
  block.guarded |= block.protects;
}

}  // namespace

StackPool* StackPool::first() noexcept { return newest_pool.load(acquire); }

StackPool& StackPool::of(std::size_t size) {
  size = round_up(size, page_size);
  for (StackPool* newest = first();;) {
    for (StackPool* pool = newest; pool != nullptr; pool = pool->next_) {
      if (pool->size_ == size) return *pool;
    }
    guard_markers_work();  // Probes now, outside the lock and while there is address space to do it in.
    std::unique_ptr<StackPool> fresh(new StackPool(size));
    fresh->next_ = newest;
    if (newest_pool.compare_exchange_strong(newest, fresh.get(), acq_rel)) return *fresh.release();
  }
}

bool StackPool::reserve(std::size_t count) noexcept {
  const auto try_reserve = [&] {
    const Locked locked(stack_locks.pools);
    while (reserved_ + count > capacity_) {
      if (!grow(reserved_ + count - capacity_)) return false;
    }
    reserved_ += count;
    return true;
  };
  if (try_reserve()) return true;
  release_all();  // Another pool may be sitting on address space.
  return try_reserve();
}

void StackPool::unreserve(std::size_t count) noexcept {
  const Locked locked(stack_locks.pools);
  reserved_ -= count;
}

bool StackPool::grow(std::size_t missing) noexcept {
  const std::size_t spare = address_space_limit() / limit_share;
  std::size_t slots = std::max({capacity_, missing, first_slab_bytes / layout_.stride()});
  slots = std::min({slots, most_slab_slots, spare != 0 ? spare / layout_.stride() + 1 : slots});
  for (; slots != 0; slots /= 2) {
    if (add_slab(slots, spare)) return true;
  }
  return false;
}

bool StackPool::add_slab(std::size_t slots, std::size_t spare) noexcept {
  const auto tops = capacity_ + slots <= staggered_slots ? Slab::Tops::staggered : Slab::Tops::aligned;
  std::unique_ptr<Slab> slab = Slab::map(layout_, slots, tops, spare);
  if (slab == nullptr) return false;
  try {
    slabs_.push_back(std::move(slab));
  } catch (const std::bad_alloc&) {
    return false;
  }
  capacity_ += slots;
  for (Block& block : slabs_.back()->blocks()) with_room_.push_back(block);
  return true;
}

void StackPool::take(std::span<Stack> stacks) noexcept {
  for (Backoff backoff; !stacks.empty();) {
    const std::size_t taken = take_some(stacks.first(std::min(stacks.size(), batch)));
    if (taken == 0) backoff.pause();
    stacks = stacks.subspan(taken);
  }
}

std::size_t StackPool::take_some(std::span<Stack> stacks) noexcept {
  const Locked locked(stack_locks.pools);
  Block* block = with_room_.front();
  if (block == nullptr) return 0;  // The free slots are being wiped.
  const Block::Bits slots = choose_slots(*block, stacks.size());
  block->dirty |= slots;
  take_out(*block, slots);
  if (const Block::Bits bare = slots & ~block->guarded) guard_slots(*block, bare);

  std::size_t taken = 0;
  for_each_slot(*block, slots, [&](Slot slot) { stacks[taken++] = slot.stack(guard_of(slot)); });
  return taken;
}

void StackPool::take_out(Block& block, Block::Bits slots) noexcept {
  block.free &= ~slots;
  block.slab->taken += std::popcount(slots);
  if (block.free == 0) with_room_.remove(block);
}

void StackPool::give(std::span<const Stack> stacks) noexcept {
  for (const Stack stack : stacks) {
    if (stack.has_moving_guard()) remove_moving_guard(stack);
  }
  const Locked locked(stack_locks.pools);
  Slot slot;
  for (const Stack stack : stacks) {
    if (slot) slot = slot.slab->slot_at(stack.top - 1);
    if (!slot) slot = Slot::at(stack.top - 1);
    slot.block().recent |= slot.bit();
    put_back(slot.block(), slot.bit());
  }
}

void StackPool::put_back(Block& block, Block::Bits slots) noexcept {
  if (block.free == 0) with_room_.push_front(block);
  block.free |= slots;
  block.slab->taken -= std::popcount(slots);
}

}  // namespace ramie::detail
