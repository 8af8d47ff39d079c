#pragma once

#include <cstdint>

namespace ramie::detail {

/// Consecutive iterations of a loop, by number.
struct Span {
  [[nodiscard]] std::uint64_t size() const noexcept { return end - begin; }
  [[nodiscard]] bool empty() const noexcept { return begin == end; }

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

}  // namespace ramie::detail
