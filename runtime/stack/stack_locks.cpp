#include "runtime/stack/stack_locks.hpp"

#include <pthread.h>

namespace ramie::detail {

constinit StackLocks stack_locks;

namespace {

constexpr SpinLock* in_order[] = {&stack_locks.packing, &stack_locks.pools, &stack_locks.moving_guards,
                                  &stack_locks.slab_index, &stack_locks.fault_handler};

void lock_all() noexcept {
  for (SpinLock* lock : in_order) lock->lock();
}

void unlock_all() noexcept {
  for (SpinLock* lock : in_order) lock->unlock();
}

[[gnu::constructor]] void hold_locks_across_fork() noexcept {
  pthread_atfork(lock_all, unlock_all, unlock_all);
}

}  // namespace
}  // namespace ramie::detail
