#pragma once

#include <cstdint>

namespace ramie::detail {

/// Asks for `count` cache lines from `start` on, which may be any address.
[[gnu::always_inline]] inline void prefetch_lines(const void* start, int count) noexcept {
  constexpr std::uintptr_t line_size = 64;
  const auto first = reinterpret_cast<std::uintptr_t>(start);
#pragma GCC unroll 8
  for (int line = 0; line < count; ++line) {
    __builtin_prefetch(reinterpret_cast<const void*>(first + line_size * line));  // NOLINT(*-int-to-ptr)
  }
}

}  // namespace ramie::detail
