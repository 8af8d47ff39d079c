#pragma once

#include <cstddef>

#include "runtime/stack/pages.hpp"

namespace ramie::detail {

/// A stack, known by its top. Its pool knows its size.
struct Stack {
  /// Tops are multiples of 64, less this much if the guard moves.
  static constexpr std::size_t moving_guard_mark = 16;

  std::byte* top = nullptr;

  /// Whether its guard is in place only between pin_guard() and unpin_guard().
  [[nodiscard]] bool has_moving_guard() const noexcept { return (address_of(top) & moving_guard_mark) != 0; }
};

}  // namespace ramie::detail
