#pragma once

// Compact fibers. One that is found in the same wait at two visits is packed. Nothing is added to a switch or
// a wait: the first visit leaves its mark in the word that the next wait overwrites, and packing sends the
// fiber's next resumption through the worker's home context.

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/time.hpp"

namespace ramie::detail {

/// The monitor: packs the compact fibers that have stayed parked. True while more may follow.
bool pack_idle_fibers(TimePoint stop_at) noexcept;

/// A worker's home context, once a compact fiber has its stack.
void start_compact(Fiber& fiber) noexcept;
/// A worker's home context, before it resumes a packed fiber.
void resume_packed(Fiber& fiber) noexcept;
/// The compact fiber itself, when its body has ended.
void end_compact(Fiber& fiber) noexcept;

/// The handler of faults. True if packing may have caused the fault, so that the access is worth retrying.
bool unpack_for_fault(const void* address) noexcept;

}  // namespace ramie::detail
