#pragma once

#include <ramie/clock.hpp>
#include <ramie/detail/deadline.hpp>

namespace ramie {

/// Lets other fibers run; on a plain thread, other threads. Throws `Cancelled` in a cancelled fiber.
void yield();

/// Waits until `deadline`, and never returns before it. Throws `Cancelled` in a cancelled fiber.
void sleep_until(Clock::time_point deadline);
inline void sleep_until(detail::Deadline deadline) { sleep_until(deadline.time()); }

/// Waits for at least `duration`. Zero or less is a `yield()`.
inline void sleep_for(Timeout duration) { sleep_until(duration.deadline()); }

}  // namespace ramie
