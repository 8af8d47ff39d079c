// The waits of the standard library that are not locks. What they wait for may be up to a fiber that is
// parked in a hook, and so pinned to this very thread; then they are made on another.

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdarg>

#include "src/hooks/call.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(pthread_join);
RAMIE_NEXT(pthread_barrier_wait);
RAMIE_NEXT(sem_wait);
RAMIE_NEXT(sem_timedwait);
RAMIE_NEXT(sem_clockwait);
RAMIE_NEXT(syscall);

void link_thread_waits() noexcept {}

namespace {

int wait_for_semaphore(sem_t* semaphore, std::invocable auto call) {
  if (!on_fiber()) return call();
  const int errno_before = errno;
  if (sem_trywait(semaphore) == 0) return 0;
  errno = errno_before;
  return call_sparing_neighbours(call);
}

/// An allocator's spin lock backs off with short waits, and no other fiber may enter it on this thread.
bool is_long_futex_wait(long operation, const timespec* timeout) noexcept {
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return command == FUTEX_WAIT_BITSET ||
         (command == FUTEX_WAIT && (timeout == nullptr || to_timeout(*timeout).length() >= 100ms));
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie::detail::hooks;

RAMIE_INTERPOSER int pthread_join(pthread_t thread, void** result) {
  return call_sparing_neighbours([=] { return next_pthread_join(thread, result); });
}

RAMIE_INTERPOSER int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  return call_sparing_neighbours([=] { return next_pthread_barrier_wait(barrier); });
}

RAMIE_INTERPOSER int sem_wait(sem_t* semaphore) {
  return wait_for_semaphore(semaphore, [=] { return next_sem_wait(semaphore); });
}

RAMIE_INTERPOSER int sem_timedwait(sem_t* semaphore, const timespec* time) {
  return wait_for_semaphore(semaphore, [=] { return next_sem_timedwait(semaphore, time); });
}

RAMIE_INTERPOSER int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return wait_for_semaphore(semaphore, [=] { return next_sem_clockwait(semaphore, clock, time); });
}

/// std::future, std::atomic::wait, std::latch, std::barrier and std::counting_semaphore all end here. Like
/// libc's own, it reads six arguments whatever was passed.
RAMIE_INTERPOSER __attribute__((no_sanitize("address"))) long syscall(long number, ...) noexcept {
  std::va_list list;
  va_start(list, number);
  std::array<long, 6> words{};
  for (long& word : words) word = va_arg(list, long);
  va_end(list);
  const auto call = [&] {
    return next_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  };
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const bool waits = number == SYS_futex && on_fiber() &&
                     is_long_futex_wait(words[1], reinterpret_cast<const timespec*>(words[3]));
  return waits ? call_sparing_neighbours(call) : call();
}
