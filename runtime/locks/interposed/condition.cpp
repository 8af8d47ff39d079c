// pthread_cond_t, and so std::condition_variable. A fiber waits either in libc or in the parking lot, and a
// signal goes to both; the second wake-up is one of the spurious ones that POSIX allows.

#include <pthread.h>
#include <threads.h>

#include "runtime/locks/locking.hpp"
#include "runtime/locks/next.hpp"

namespace ramie::detail {

RAMIE_NEXT_PTHREAD(pthread_cond_wait);
RAMIE_NEXT_PTHREAD(pthread_cond_timedwait);
RAMIE_NEXT_PTHREAD(pthread_cond_clockwait);
RAMIE_NEXT_PTHREAD(pthread_cond_signal);
RAMIE_NEXT_PTHREAD(pthread_cond_broadcast);

void link_conditions() noexcept {
  // In a static executable, C11's functions bring in the ones above under their internal names.
  asm volatile("" : : "r"(cnd_wait), "r"(cnd_signal), "r"(cnd_broadcast));
}

namespace {

/// What pthread_cond_init() was told. glibc has kept these bits in place since 2.25.
enum Attribute : std::uint8_t { process_shared = 1, monotonic = 2 };

__attribute__((no_sanitize("thread"))) bool has(pthread_cond_t* condition, Attribute attribute) noexcept {
  return (__atomic_load_n(&condition->__data.__wrefs, __ATOMIC_RELAXED) & attribute) != 0;
}

int park(pthread_cond_t* condition, pthread_mutex_t* mutex, TimePoint deadline) noexcept {
  parking_lot::Listener listener(condition);
  if (const int error = pthread_mutex_unlock(mutex)) return error;
  const bool was_woken = listener.wait(deadline);
  if (const int error = pthread_mutex_lock(mutex)) return error;
  return was_woken ? 0 : ETIMEDOUT;
}

int wait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* time,
         auto block) {
  Worker* worker = worker_of_fiber();
  if (worker == nullptr) return block();
  // Another process's signal would not reach the parking lot.
  if (is_valid_deadline(clock, time) && !has(condition, process_shared) && should_park_here())
    return park(condition, mutex, to_deadline(clock, time));

  // libc releases and retakes the mutex unseen, so those who are parked for it go and wait in libc too.
  Fiber& fiber = *worker->running_fiber();
  const HeldLocks::Was was = worker->held_locks.remove(fiber, mutex);
  if (was == HeldLocks::Was::published) parking_lot::wake(mutex, parking_lot::Wake::one);
  const int result = block();
  if (was != HeldLocks::Was::not_held) worker->held_locks.add(fiber, mutex);
  return result;
}

}  // namespace
}  // namespace ramie::detail

using namespace ramie::detail;

RAMIE_INTERPOSER int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait(condition, mutex, CLOCK_REALTIME, nullptr,
              [=] { return next_pthread_cond_wait(condition, mutex); });
}

RAMIE_INTERPOSER int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                            const timespec* time) {
  return wait(condition, mutex, has(condition, monotonic) ? CLOCK_MONOTONIC : CLOCK_REALTIME, time,
              [=] { return next_pthread_cond_timedwait(condition, mutex, time); });
}

RAMIE_INTERPOSER int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                            clockid_t clock, const timespec* time) {
  return wait(condition, mutex, clock, time,
              [=] { return next_pthread_cond_clockwait(condition, mutex, clock, time); });
}

RAMIE_INTERPOSER int pthread_cond_signal(pthread_cond_t* condition) noexcept {
  const int result = next_pthread_cond_signal(condition);
  parking_lot::notify(condition, parking_lot::Wake::one);
  return result;
}

RAMIE_INTERPOSER int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  const int result = next_pthread_cond_broadcast(condition);
  parking_lot::notify(condition, parking_lot::Wake::all);
  return result;
}
