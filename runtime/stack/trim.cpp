// How idle stacks go back to the system. A block is swept now and then; a slot that was free at one sweep
// and has not been used by the next is wiped. A wiped slab that no reservation needs is unmapped.

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/stack/stack_locks.hpp"
#include "runtime/stack/stack_pool.hpp"

namespace ramie::detail {
namespace {

/// Load that comes back within this time finds its stacks warm.
constexpr Duration sweep_period = 1s;

bool is_wiped(Slab& slab) {
  return std::ranges::none_of(slab.blocks(), [](const Block& block) { return block.dirty != 0; });
}

}  // namespace

bool StackPool::trim_all(TimePoint stop_at) noexcept {
  bool more = false;
  for (StackPool* pool = first(); pool != nullptr; pool = pool->next_) {
    more |= pool->sweep(stop_at);
    pool->unmap_unneeded_slabs(is_wiped);
  }
  return more;
}

void StackPool::wipe_all() noexcept {
  for (StackPool* pool = first(); pool != nullptr; pool = pool->next_) pool->wipe_free_stacks();
}

void StackPool::release_all() noexcept {
  for (StackPool* pool = first(); pool != nullptr; pool = pool->next_) {
    pool->unmap_unneeded_slabs([](Slab&) { return true; });
  }
}

bool StackPool::sweep(TimePoint stop_at) noexcept {
  const TimePoint now = real_now();
  Locked locked(stack_locks.pools);
  std::size_t next = std::exchange(sweep_from_, 0);
  locked.unlock();

  bool more = next != 0;
  for (;; ++next) {
    const Locked slab_locked(stack_locks.pools);
    if (next >= slabs_.size()) return more;
    for (Block& block : slabs_[next]->blocks()) {
      if ((block.free & block.dirty) == 0) continue;
      more = true;
      if (now - block.swept < sweep_period) continue;
      block.swept = now;
      const Block::Bits idle = block.free & ~std::exchange(block.recent, 0);
      if ((idle & block.dirty) == 0) continue;
      wipe(block, idle);
      if (real_now() < stop_at) continue;
      sweep_from_ = next;
      return true;
    }
  }
}

void StackPool::wipe_free_stacks() noexcept {
  for (std::size_t next = 0;; ++next) {
    const Locked locked(stack_locks.pools);
    if (next >= slabs_.size()) return;
    for (Block& block : slabs_[next]->blocks()) {
      if ((block.free & block.dirty) != 0) wipe(block, block.free);
    }
  }
}

void StackPool::wipe(Block& block, Block::Bits slots) noexcept {
  // The slots count as reserved and taken meanwhile, which also keeps their slab mapped.
  const auto count = static_cast<std::size_t>(std::popcount(slots));
  take_out(block, slots);
  reserved_ += count;

  stack_locks.pools.unlock();
  const Block::Bits unguarded = block.slab->wipe(block, slots);
  stack_locks.pools.lock();

  forget_protected_guards(std::popcount(block.protects & unguarded));
  block.guarded &= ~unguarded;
  block.protects &= ~unguarded;
  block.dirty &= ~slots;
  reserved_ -= count;
  put_back(block, slots);
}

void StackPool::unmap_unneeded_slabs(bool (*may_go)(Slab&)) noexcept {
  while (const std::unique_ptr<Slab> slab = detach_unneeded_slab(may_go)) {
    // Destroying it unmaps it, outside the lock.
  }
}

std::unique_ptr<Slab> StackPool::detach_unneeded_slab(bool (*may_go)(Slab&)) noexcept {
  const Locked locked(stack_locks.pools);
  const auto found = std::find_if(slabs_.rbegin(), slabs_.rend(), [&](const std::unique_ptr<Slab>& slab) {
    return slab->taken == 0 && capacity_ - slab->size() >= reserved_ && may_go(*slab);
  });
  if (found == slabs_.rend()) return nullptr;

  std::unique_ptr<Slab> slab = std::move(*found);
  slabs_.erase(std::next(found).base());
  capacity_ -= slab->size();
  for (Block& block : slab->blocks()) with_room_.remove(block);
  return slab;
}

}  // namespace ramie::detail
