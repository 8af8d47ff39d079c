#pragma once

#include "runtime/os/time.hpp"

namespace ramie::detail {

/// Keeps the core, without touching shared memory, until `end`. Gives the time.
TimePoint spin_until(TimePoint end) noexcept;

}  // namespace ramie::detail
