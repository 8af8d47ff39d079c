#include "runtime/locks/locking.hpp"

namespace ramie::detail {

timespec realtime_after(Duration patience) noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return to_timespec(to_timeout(now).length() + patience);
}

void let_neighbours_run() noexcept {
  static constexpr WaitReason on_busy_lock{.text = "a pthread lock", .cancellable = false};
  if (!has_neighbours(*Worker::current())) return;
  const Pin pin;
  wait_once(on_busy_lock, Clock::now() + 10ms, [](Waiter&) {});
}

bool uncount(const void* lock, parking_lot::Wake how_many) noexcept {
  if (Worker* worker = worker_of_fiber()) {
    const HeldLocks::Was was = worker->held_locks.remove(*worker->running_fiber(), lock);
    if (was != HeldLocks::Was::not_held) return was == HeldLocks::Was::published;
  }
  // Another fiber took it, as when a generator changes hands. It stays in that fiber's count until it ends.
  return how_many == parking_lot::Wake::one && parking_lot::any_published() &&
         parking_lot::unpublish(lock, nullptr);
}

void link_lock_interposers() noexcept {
#ifndef RAMIE_NO_LOCK_INTERPOSERS
  link_mutexes();
  link_rwlocks();
  link_conditions();
  link_initialisers();
#endif
}

}  // namespace ramie::detail
