#include "runtime/os/barrier.hpp"

#include <linux/membarrier.h>

#include "runtime/os/syscall.hpp"

namespace ramie::detail {

// Registering again is quick, and a forked child needs it.
SplitBarrier::SplitBarrier() noexcept
    : kernel_fences_(system_call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0) {}

bool SplitBarrier::heavy() const noexcept {
  if (kernel_fences_) return system_call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
  full_fence();
  return true;
}

}  // namespace ramie::detail
