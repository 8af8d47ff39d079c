#pragma once

// The floating-point control registers. Modes (rounding, masks, flush to zero) are each fiber's own. Status
// flags are not: the ABI lets any call change them, and on Intel's cores loading an MXCSR whose flags differ
// costs many times the rest of a switch. So a flag that one fiber has raised ends up raised in all.

#include <cstdint>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

/// Laid out as at the start of a context that Boost has saved.
struct FloatState {
  static constexpr std::uint32_t flag_bits = 0x3f;
  static constexpr std::uint32_t inexact = 0x20;
  /// The x87's infinity control, which has had no effect since the 387. Fibers start with it set, and the
  /// kernel clears it for a signal handler.
  static constexpr std::uint16_t fiber_mark = 0x1000;

  /// Every flag that a suspended fiber has been seen with.
  [[gnu::visibility("hidden")]] static inline constinit Atomic<std::uint32_t> raised{inexact};

  static FloatState current() noexcept {
    FloatState state;
    asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(state.mxcsr), "=m"(state.x87_control));
    return state;
  }

  [[nodiscard]] bool is_marked() const noexcept { return (x87_control & fiber_mark) != 0; }
  [[nodiscard]] FloatState marked() const noexcept {
    return {mxcsr, static_cast<std::uint16_t>(x87_control | fiber_mark)};
  }

  void load() const noexcept { asm volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(mxcsr), "m"(x87_control)); }

  /// Gives this state the flags that all others have, and them any that only it has.
  void pool_flags() noexcept {
    const std::uint32_t known = raised.load(relaxed);
    if ((mxcsr & flag_bits) == known) [[likely]]
      return;
    mxcsr |= known;
    if ((mxcsr & flag_bits) != known) raised.fetch_or(mxcsr & flag_bits, relaxed);
  }

  std::uint32_t mxcsr = 0;
  std::uint16_t x87_control = 0;
};

}  // namespace ramie::detail
