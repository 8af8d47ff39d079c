// pthread_mutex_t, and so std::mutex and its recursive and timed kinds.

#include <pthread.h>
#include <threads.h>

#include "runtime/locks/locking.hpp"
#include "runtime/locks/next.hpp"

namespace ramie::detail {

RAMIE_NEXT_PTHREAD(pthread_mutex_lock);
RAMIE_NEXT_PTHREAD(pthread_mutex_trylock);
RAMIE_NEXT_PTHREAD(pthread_mutex_timedlock);
RAMIE_NEXT_PTHREAD(pthread_mutex_clocklock);
RAMIE_NEXT_PTHREAD(pthread_mutex_unlock);

void link_mutexes() noexcept {
  // In a static executable, C11's functions bring in the ones above under their internal names.
  asm volatile("" : : "r"(mtx_lock), "r"(mtx_trylock), "r"(mtx_timedlock), "r"(mtx_unlock));
}

namespace {

/// To libc the owner is the thread, so it would let this fiber into a recursive mutex that another one holds.
__attribute__((no_sanitize("thread"))) bool is_held_by_neighbour(const Worker& worker,
                                                                 pthread_mutex_t* mutex) noexcept {
  return worker.parked_lock_holders != 0 &&
         __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == worker.thread_id.load(relaxed) &&
         !worker.held_locks.holds(*worker.running_fiber(), mutex);
}

int attempt(const Worker& worker, pthread_mutex_t* mutex, Duration patience) noexcept {
  if (is_held_by_neighbour(worker, mutex)) return EBUSY;
  if (patience == 0ns) return next_pthread_mutex_trylock(mutex);
  const timespec time = realtime_after(patience);
  return next_pthread_mutex_timedlock(mutex, &time);
}

[[gnu::noinline]] int lock_with_care(Worker& worker, pthread_mutex_t* mutex, clockid_t clock,
                                     const timespec* time, auto block) noexcept {
  return take_lock(
      worker, mutex, clock, time, [&](Duration patience) { return attempt(worker, mutex, patience); }, block);
}

[[gnu::always_inline]] inline int lock(pthread_mutex_t* mutex, clockid_t clock, const timespec* time,
                                       auto block) noexcept {
  Worker* worker = worker_of_fiber();
  if (worker == nullptr) return block();
  if (may_block_for_lock(*worker)) return count_if_taken(*worker, mutex, block());
  return lock_with_care(*worker, mutex, clock, time, block);
}

}  // namespace
}  // namespace ramie::detail

using namespace ramie::detail;

RAMIE_INTERPOSER int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return lock(mutex, CLOCK_REALTIME, nullptr, [=] { return next_pthread_mutex_lock(mutex); });
}

RAMIE_INTERPOSER int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* time) noexcept {
  return lock(mutex, CLOCK_REALTIME, time, [=] { return next_pthread_mutex_timedlock(mutex, time); });
}

RAMIE_INTERPOSER int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                             const timespec* time) noexcept {
  return lock(mutex, clock, time, [=] { return next_pthread_mutex_clocklock(mutex, clock, time); });
}

RAMIE_INTERPOSER int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  Worker* worker = worker_of_fiber();
  if (worker == nullptr) return next_pthread_mutex_trylock(mutex);
  return count_if_taken(*worker, mutex, attempt(*worker, mutex, 0ns));
}

RAMIE_INTERPOSER int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  return release_lock(mutex, parking_lot::Wake::one, [=] { return next_pthread_mutex_unlock(mutex); });
}
