#pragma once

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

/// Set once any fiber or thread has had a fiber-local value.
extern Atomic<bool> fiber_locals_used;

void destroy_fiber_locals() noexcept;

/// Destroys the calling fiber's values ahead of its end.
inline void end_fiber_locals() noexcept {
  if (fiber_locals_used.load(relaxed)) destroy_fiber_locals();
}

}  // namespace ramie::detail
