#pragma once

#include "runtime/fiber/fiber.hpp"

namespace ramie::detail {

/// The monitor, about every 250 ms: packs the compact fibers that have stayed parked. True while more may
/// follow.
bool pack_idle_fibers(Scheduler& scheduler) noexcept;

/// A worker's home context, before it gives a compact fiber its stack.
void before_compact_start(Scheduler& scheduler) noexcept;

}  // namespace ramie::detail
