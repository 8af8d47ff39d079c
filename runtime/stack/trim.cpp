// How idle stacks go back to the system. A block is swept now and then; a slot that was free at one sweep
// and has not been used by the next is wiped. A wiped slab that no reservation needs is unmapped.

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "runtime/stack/stack_locks.hpp"
#include "runtime/stack/stack_pool.hpp"

namespace ramie::detail {
namespace {

using SweepClock = std::chrono::steady_clock;

/// Load that comes back within this time finds its stacks warm.
constexpr std::chrono::milliseconds sweep_period{1'400};
/// The caller has other duties.
constexpr std::chrono::milliseconds longest_trim{100};

bool is_wiped(Slab& slab) {
  return std::ranges::none_of(slab.blocks(), [](const Block& block) { return block.dirty != 0; });
}

}  // namespace

bool StackPool::trim_all() noexcept {
  const SweepClock::time_point start = SweepClock::now();
  bool more = false;
  for (StackPool* pool = first(); pool != nullptr; pool = pool->next_) {
    more |= pool->sweep(start);
    pool->unmap_unneeded_slabs(is_wiped);
  }
  return more;
}

void StackPool::release_all() noexcept {
  for (StackPool* pool = first(); pool != nullptr; pool = pool->next_) {
    pool->unmap_unneeded_slabs([](Slab&) { return true; });
  }
}

bool StackPool::sweep(SweepClock::time_point start) noexcept {
  bool more = false;
  for (std::size_t i = 0;; ++i) {
    const Locked locked(stack_locks.pools);
    if (i >= slabs_.size()) return more;
    for (Block& block : slabs_[i]->blocks()) {
      if ((block.free & block.dirty) == 0) continue;
      more = true;
      if (start - block.swept < sweep_period) continue;
      if (SweepClock::now() - start > longest_trim) return true;
      block.swept = start;
      const Block::Bits idle = block.free & ~std::exchange(block.recent, 0);
      if ((idle & block.dirty) != 0) wipe(block, idle);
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
