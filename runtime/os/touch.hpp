#pragma once

#include <cstddef>
#include <cstdint>

namespace ramie::detail {

/// Reads a buffer that is about to go to the kernel. If it lies on a compact fiber's packed stack, the fault
/// brings that back; a system call would only fail with EFAULT.
inline void touch_for_kernel(const void* data, std::size_t size) noexcept {
  if (size != 0) asm volatile("cmpb $0, (%0)" : : "r"(data) : "cc");
}

/// Asks for `count` cache lines from `start` on, which may be any address.
[[gnu::always_inline]] inline void prefetch_lines(const void* start, int count) noexcept {
#pragma GCC unroll 8
  for (int line = 0; line < count; ++line) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(start) +
                                                     64UL * line));  // NOLINT(*-int-to-ptr)
  }
}

}  // namespace ramie::detail
