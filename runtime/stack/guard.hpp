#pragma once

// Code never runs on a stack without a guard below it. There are three kinds:
//
//   marker      in the page table (Linux 6.13). It costs no mapping, so every stack keeps one.
//   protected   by mprotect. It costs two mappings, so only a share of vm.max_map_count is spent on them.
//   moving      for the remaining stacks: protected while in use, and taken from those that rested longest.

#include <cstddef>
#include <span>

#include "runtime/stack/pages.hpp"
#include "runtime/stack/stack.hpp"

namespace ramie::detail {

/// Whether guard markers work here and `RAMIE_GUARDS=mprotect` has not turned them off.
bool guard_markers_work() noexcept;

/// False if some of `guards` may be left without a marker.
bool install_marker_guards(std::span<const Pages> guards) noexcept;

/// False once the share is spent.
bool install_protected_guard(Pages guard) noexcept;
/// Returns the share of guards whose pages have been reset or unmapped.
void forget_protected_guards(std::size_t count) noexcept;

/// Around every stretch in which code runs on a stack that has_moving_guard(). Pins nest.
void pin_guard(Stack stack) noexcept;
void unpin_guard(Stack stack) noexcept;
/// For a pin that may outlast a wait. False if too many are pinned.
bool try_pin_guard(Stack stack) noexcept;

/// Takes the moving guard, if it still has it, from a stack that nothing runs on.
void remove_moving_guard(Stack stack) noexcept;

}  // namespace ramie::detail
