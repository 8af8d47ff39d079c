#include "runtime/os/barrier.hpp"

#include <linux/membarrier.h>

#include "runtime/os/syscall.hpp"
#include "runtime/os/time.hpp"

namespace ramie::detail {

// Registering again is quick, and a forked child needs it.
SplitBarrier::SplitBarrier() noexcept
    : kernel_fences_(system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0) {}

void SplitBarrier::interrupt_all_threads() noexcept {
  if (system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0) return;
  // A seccomp filter has come since. Within this time a timer tick interrupts, and so fences, a busy core.
  constexpr Duration longest_tick = 10ms;
  full_fence();
  const TimePoint end = real_now() + longest_tick;
  for (Backoff backoff; real_now() < end;) backoff.pause();
}

}  // namespace ramie::detail
