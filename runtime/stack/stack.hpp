#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/stack/pages.hpp"

namespace ramie::detail {

/// See guard.hpp. The value is how far the stack's top lies below a multiple of 64.
enum class GuardKind : std::uint8_t { marker = 0, protected_pages = 32, moving = 16 };

/// A stack, known by its top. Its pool knows its size.
struct Stack {
  std::byte* top = nullptr;

  [[nodiscard]] GuardKind guard_kind() const noexcept {
    return static_cast<GuardKind>(-address_of(top) % 64);
  }

  /// Whether its guard is in place only between pin_guard() and unpin_guard().
  [[nodiscard]] bool has_moving_guard() const noexcept {
    return (address_of(top) & static_cast<std::uintptr_t>(GuardKind::moving)) != 0;
  }
};

}  // namespace ramie::detail
