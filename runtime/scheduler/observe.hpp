#pragma once

// The events that order fibers, as a trace and ThreadSanitizer hear of them. Both make every fiber
// supervised, so an ordinary run pays one branch on a flag that it has at hand.

#include "runtime/fiber/fiber.hpp"

namespace ramie::detail {

/// Before a fiber of a runtime that supervises all is queued for the first time.
[[gnu::cold]] void observe_launch(Fiber& fiber) noexcept;

[[gnu::cold]] void observe_supervised_wake(Fiber& fiber) noexcept;

/// The claimer of a wait, before it queues the fiber.
inline void observe_wake(Fiber& fiber) noexcept {
  if (fiber.supervised) [[unlikely]]
    observe_supervised_wake(fiber);
}

/// Before raising the flag that cancels the whole fiber.
inline void observe_cancel(Fiber& fiber) noexcept { sanitizer::happens_before(&fiber.cancel_requested); }

/// The current waiter has found that it is cancelled. Gives true.
[[gnu::cold]] bool observe_cancelled() noexcept;

}  // namespace ramie::detail
