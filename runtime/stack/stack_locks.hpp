#pragma once

// The process-wide locks of this layer, outermost first. fork() takes them all, so that a child can make
// stacks of its own.

#include <ramie/detail/spin_lock.hpp>

namespace ramie::detail {

struct StackLocks {
  alignas(64) SpinLock packing;
  alignas(64) SpinLock pools;
  alignas(64) SpinLock moving_guards;
  alignas(64) SpinLock slab_index;
  alignas(64) SpinLock fault_handler;
};

extern StackLocks stack_locks;

}  // namespace ramie::detail
