// pthread_rwlock_t, and so std::shared_mutex and std::shared_timed_mutex.

#include <pthread.h>

#include "runtime/locks/locking.hpp"
#include "runtime/locks/next.hpp"

namespace ramie::detail {

RAMIE_NEXT_PTHREAD(pthread_rwlock_rdlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_tryrdlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_timedrdlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_clockrdlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_wrlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_trywrlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_timedwrlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_clockwrlock);
RAMIE_NEXT_PTHREAD(pthread_rwlock_unlock);

void link_rwlocks() noexcept {}

namespace {

enum class Role : std::uint8_t { reader, writer };

int attempt(pthread_rwlock_t* rwlock, Role role, Duration patience) noexcept {
  const bool reads = role == Role::reader;
  if (patience == 0ns) return (reads ? next_pthread_rwlock_tryrdlock : next_pthread_rwlock_trywrlock)(rwlock);
  const timespec time = realtime_after(patience);
  return (reads ? next_pthread_rwlock_timedrdlock : next_pthread_rwlock_timedwrlock)(rwlock, &time);
}

int try_lock(pthread_rwlock_t* rwlock, Role role) noexcept {
  const int result = attempt(rwlock, role, 0ns);
  Worker* worker = worker_of_fiber();
  return worker != nullptr ? count_if_taken(*worker, rwlock, result) : result;
}

int lock(pthread_rwlock_t* rwlock, Role role, clockid_t clock, const timespec* time, auto block) noexcept {
  Worker* worker = worker_of_fiber();
  if (worker == nullptr) return block();
  if (may_block_for_lock(*worker) || !(hooks_linked.load(relaxed) || has_neighbours(*worker)))
    return count_if_taken(*worker, rwlock, block());
  return take_lock(
      *worker, rwlock, clock, time, [=](Duration patience) { return attempt(rwlock, role, patience); },
      block);
}

}  // namespace
}  // namespace ramie::detail

using namespace ramie::detail;

RAMIE_INTERPOSER int pthread_rwlock_rdlock(pthread_rwlock_t* rwlock) noexcept {
  return lock(rwlock, Role::reader, CLOCK_REALTIME, nullptr,
              [=] { return next_pthread_rwlock_rdlock(rwlock); });
}

RAMIE_INTERPOSER int pthread_rwlock_wrlock(pthread_rwlock_t* rwlock) noexcept {
  return lock(rwlock, Role::writer, CLOCK_REALTIME, nullptr,
              [=] { return next_pthread_rwlock_wrlock(rwlock); });
}

RAMIE_INTERPOSER int pthread_rwlock_timedrdlock(pthread_rwlock_t* rwlock, const timespec* time) noexcept {
  return lock(rwlock, Role::reader, CLOCK_REALTIME, time,
              [=] { return next_pthread_rwlock_timedrdlock(rwlock, time); });
}

RAMIE_INTERPOSER int pthread_rwlock_timedwrlock(pthread_rwlock_t* rwlock, const timespec* time) noexcept {
  return lock(rwlock, Role::writer, CLOCK_REALTIME, time,
              [=] { return next_pthread_rwlock_timedwrlock(rwlock, time); });
}

RAMIE_INTERPOSER int pthread_rwlock_clockrdlock(pthread_rwlock_t* rwlock, clockid_t clock,
                                                const timespec* time) noexcept {
  return lock(rwlock, Role::reader, clock, time,
              [=] { return next_pthread_rwlock_clockrdlock(rwlock, clock, time); });
}

RAMIE_INTERPOSER int pthread_rwlock_clockwrlock(pthread_rwlock_t* rwlock, clockid_t clock,
                                                const timespec* time) noexcept {
  return lock(rwlock, Role::writer, clock, time,
              [=] { return next_pthread_rwlock_clockwrlock(rwlock, clock, time); });
}

RAMIE_INTERPOSER int pthread_rwlock_tryrdlock(pthread_rwlock_t* rwlock) noexcept {
  return try_lock(rwlock, Role::reader);
}

RAMIE_INTERPOSER int pthread_rwlock_trywrlock(pthread_rwlock_t* rwlock) noexcept {
  return try_lock(rwlock, Role::writer);
}

RAMIE_INTERPOSER int pthread_rwlock_unlock(pthread_rwlock_t* rwlock) noexcept {
  return release_lock(rwlock, parking_lot::Wake::all, [=] { return next_pthread_rwlock_unlock(rwlock); });
}
