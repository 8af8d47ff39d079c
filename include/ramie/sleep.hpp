#pragma once

#include <ramie/clock.hpp>

namespace ramie {

/// Lets other fibers run; on a plain thread, other threads. Throws `Cancelled` in a cancelled fiber.
void yield();

/// Waits until `deadline`, and never returns before it. Throws `Cancelled` in a cancelled fiber.
void sleep_until(Clock::time_point deadline);

/// Waits for at least `duration`. Zero or less is a `yield()`.
inline void sleep_for(Timeout duration) { sleep_until(duration.deadline()); }

}  // namespace ramie
