#pragma once

// System calls made directly: they leave the fiber's errno alone, and neither ramie::hooks nor a sanitizer
// intercepts them.

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

namespace ramie::detail {

/// Gives the kernel's result, which is the negated errno on failure.
template <class... Args>
  requires(sizeof...(Args) <= 6)
long system_call(long number, Args... args) noexcept {
  [[maybe_unused]] const auto word = []<class T>(T value) {
    if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
      return reinterpret_cast<long>(value);
    } else {
      return static_cast<long>(value);
    }
  };
  const long words[6] = {word(args)...};
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace ramie::detail
