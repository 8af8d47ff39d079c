#include "runtime/fiber/compact.hpp"

namespace ramie::detail {

bool pack_idle_fibers(Scheduler& /*scheduler*/) noexcept { return false; }

void before_compact_start(Scheduler& /*scheduler*/) noexcept {}

void Waiter::unpack() noexcept {}

}  // namespace ramie::detail
