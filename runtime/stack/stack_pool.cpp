#include "runtime/stack/stack_pool.hpp"

#include <sys/mman.h>

#include <map>

#include "runtime/os/fatal.hpp"

namespace ramie::detail {

StackPool& StackPool::of(std::size_t size) {
  static std::mutex mutex;
  static auto& pools = *new std::map<std::size_t, StackPool*>;
  size = (size + 4095) & ~std::size_t{4095};
  const std::lock_guard lock(mutex);
  StackPool*& pool = pools[size];
  if (pool == nullptr) pool = new StackPool(size);
  return *pool;
}

bool StackPool::trim_all() noexcept { return false; }
void StackPool::release_all() noexcept {}
bool StackPool::reserve(std::size_t /*count*/) noexcept { return true; }
void StackPool::unreserve(std::size_t /*count*/) noexcept {}

void StackPool::take(std::span<Stack> stacks) noexcept {
  constexpr std::size_t guard = 32 << 10;
  const std::lock_guard lock(mutex_);
  for (Stack& stack : stacks) {
    if (!free_.empty()) {
      stack = free_.back();
      free_.pop_back();
      continue;
    }
    void* base = mmap(nullptr, guard + size_, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (base == MAP_FAILED || madvise(base, guard, 102) != 0) fatal("cannot map a guarded stack");
    stack.top = static_cast<std::byte*>(base) + guard + size_;
  }
}

void StackPool::give(std::span<const Stack> stacks) noexcept {
  const std::lock_guard lock(mutex_);
  free_.insert(free_.end(), stacks.begin(), stacks.end());
}

}  // namespace ramie::detail
