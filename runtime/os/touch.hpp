#pragma once

#include <cstddef>

namespace ramie::detail {

/// Reads a buffer that is about to go to the kernel. If it lies on a compact fiber's packed stack, the fault
/// brings that back; a system call would only fail with EFAULT.
inline void touch_for_kernel(const void* data, std::size_t size) noexcept {
  if (size != 0) asm volatile("cmpb $0, (%0)" : : "r"(data) : "cc");
}

}  // namespace ramie::detail
