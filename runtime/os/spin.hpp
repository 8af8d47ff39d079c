#pragma once

#include <cstdint>

#include "runtime/os/time.hpp"

namespace ramie::detail {

/// How often this thread has found a SpinLock taken: the sign that its fibers share data with another core.
std::uint32_t contention_count() noexcept;

/// Keeps the core, without touching shared memory, until `end`. Gives the time.
TimePoint spin_until(TimePoint end) noexcept;

}  // namespace ramie::detail
