#pragma once

#include <sys/mman.h>

#include <vector>

#include "runtime/os/sanitizer.hpp"
#include "runtime/stack/stack_pool.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {

/// Whether the page that holds `address` has memory behind it.
inline bool is_resident(const void* address) {
  const auto* page = static_cast<const std::byte*>(address) - detail::address_of(address) % detail::page_size;
  unsigned char flags = 0;
  return mincore(const_cast<std::byte*>(page), 1, &flags) == 0 && (flags & 1) != 0;
}

/// Nothing is packed under a sanitizer.
inline void wait_until_freed(const void* address) {
  while (!detail::sanitizer::active() && is_resident(address)) sleep_for(10ms);
}

/// Stacks taken straight from a pool.
class Hoard {
 public:
  Hoard(std::size_t size, std::size_t count) : pool_(detail::StackPool::of(size)), stacks_(count) {
    if (!pool_.reserve(count)) throw std::bad_alloc();
    pool_.take(stacks_);
  }
  Hoard(const Hoard&) = delete;
  Hoard& operator=(const Hoard&) = delete;
  ~Hoard() {
    pool_.give(stacks_);
    pool_.unreserve(stacks_.size());
  }

  /// Without guard markers, every stack taken while this lives has a moving guard.
  static Hoard of_lasting_guards() {
    return {20 << 10,
            detail::guard_markers_work() ? 1 : std::min<std::size_t>(detail::mapping_limit() / 6, 200'000)};
  }

  [[nodiscard]] const std::vector<detail::Stack>& stacks() const { return stacks_; }

 private:
  detail::StackPool& pool_;
  std::vector<detail::Stack> stacks_;
};

/// Uses about `bytes` of stack, and gives the lowest address that it wrote to.
[[gnu::noinline, gnu::no_sanitize_address]] inline std::uintptr_t use_stack(long bytes) {
  volatile char frame[1000];
  frame[0] = 0;
  const std::uintptr_t lowest =
      bytes > 1024 ? use_stack(bytes - 1024) : reinterpret_cast<std::uintptr_t>(frame);
  return lowest + frame[0];
}

}  // namespace ramie::test
