// How much the stacks cost. Only the kernel knows which pages have been touched, so a few blocks are asked
// about and stand for the rest.

#include <algorithm>
#include <bit>
#include <vector>

#include "runtime/os/syscall.hpp"
#include "runtime/stack/stack_locks.hpp"
#include "runtime/stack/stack_pool.hpp"

namespace ramie::detail {
namespace {

constexpr std::size_t sampled_blocks = 16;

/// Zero if the pages have been unmapped meanwhile.
std::size_t resident_bytes(Pages pages) {
  std::vector<unsigned char> present(pages.size / page_size);
  if (system_call(SYS_mincore, pages.begin, pages.size, present.data()) != 0) return 0;
  return page_size * std::ranges::count_if(present, [](unsigned char flags) { return (flags & 1) != 0; });
}

/// From the first stack of the block that may hold memory to the last.
Pages dirty_pages(const Block& block) {
  std::byte* begin = block.slab->slot(block, std::countr_zero(block.dirty)).stack_pages().begin;
  const std::byte* end = block.slab->slot(block, 63 - std::countl_zero(block.dirty)).stack_pages().end();
  return {begin, static_cast<std::size_t>(end - begin)};
}

}  // namespace

StackPool::Usage StackPool::usage() {
  Usage usage;
  for (StackPool* pool = first(); pool != nullptr; pool = pool->next_) {
    std::vector<Pages> dirty;
    Locked locked(stack_locks.pools);
    for (const auto& slab : pool->slabs_) {
      usage.stacks += slab->taken;
      usage.bytes += slab->taken * pool->size_;
      for (const Block& block : slab->blocks()) {
        if (block.dirty != 0) dirty.push_back(dirty_pages(block));
      }
    }
    locked.unlock();

    const std::size_t samples = std::min(dirty.size(), sampled_blocks);
    std::size_t resident = 0;
    for (std::size_t i = 0; i < samples; ++i) resident += resident_bytes(dirty[i * dirty.size() / samples]);
    if (samples != 0) usage.resident += resident * dirty.size() / samples;
  }
  return usage;
}

}  // namespace ramie::detail
