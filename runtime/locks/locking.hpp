#pragma once

// Taking and releasing any kind of pthread lock on a fiber. libc's own lock still does the excluding; this
// counts it, and keeps a contender from blocking a thread that the holder may need.

#include <cerrno>
#include <concepts>

#include <ramie/blocking.hpp>

#include "runtime/locks/foreign_call.hpp"
#include "runtime/locks/parking_lot.hpp"

namespace ramie::detail {

/// Takes a lock, blocking the thread for at most the time given, which may be none. Gives an errno, and
/// EBUSY or ETIMEDOUT if the lock is held.
template <class F>
concept LockAttempt = std::is_invocable_r_v<int, F&, Duration>;

/// A robust mutex is also taken when its last owner has died.
inline bool is_taken(int result) noexcept { return result == 0 || result == EOWNERDEAD; }

inline bool is_busy(int result) noexcept { return result == EBUSY || result == ETIMEDOUT; }

/// Counts `lock` if `result` says that it was taken, and gives `result`.
inline int count_if_taken(Worker& worker, const void* lock, int result) noexcept {
  if (is_taken(result)) [[likely]]
    worker.held_locks.add(*worker.running_fiber(), lock);
  return result;
}

/// The worker of the calling fiber; null on a plain thread or at home, where nothing is counted.
inline Worker* worker_of_fiber() noexcept {
  Worker* worker = Worker::current();
  return fiber_on(worker) != nullptr ? worker : nullptr;
}

/// Whether libc may simply block the thread: no fiber needs it, and no lock is held across a wait.
inline bool may_block_for_lock(const Worker& worker) noexcept {
  return worker.residents == 0 && !parking_lot::any_published();
}

/// The time `patience` from now, as pthread's timed functions want it.
timespec realtime_after(Duration patience) noexcept;

/// Gives the fibers pinned to this thread a turn.
void let_neighbours_run() noexcept;

/// An unlock may wake only one waiter, who thereby owes the next its wake-up.
inline void pass_on_wake_up(Worker& worker, const void* lock, int result) noexcept {
  if (is_taken(result)) return worker.held_locks.publish(*worker.running_fiber());
  parking_lot::wake(lock, parking_lot::Wake::one);
}

/// Waits for a lock that another holds, without keeping the thread from other fibers for long.
int contend(Worker& worker, const void* lock, TimePoint deadline, LockAttempt auto attempt) {
  constexpr Duration slice = 1ms;  // How soon a blocked thread notices that the holder has parked.
  // No allocator's lock is held for this long. Such a holder is blocked, and perhaps by a neighbour.
  constexpr Duration patience = 100ms;

  const TimePoint start = real_now();
  bool has_parked = false;
  int result = EBUSY;
  for (;;) {
    const Duration left = deadline == no_deadline ? Duration::max() : deadline - Clock::now();
    if (left <= 0ns) {
      result = ETIMEDOUT;
      break;
    }
    const std::optional<std::uint64_t> mark = parking_lot::mark_if_published(lock);
    result = attempt(mark ? 0ns : std::min(left, slice));
    if (!is_busy(result)) break;
    if (mark) {
      has_parked |= parking_lot::wait_for_holder(lock, *mark, deadline);
    } else if (real_now() - start > patience) {
      let_neighbours_run();  // One may take the lock, and libc would call waiting for that a deadlock.
    }
  }
  count_if_taken(worker, lock, result);
  if (has_parked) pass_on_wake_up(worker, lock, result);
  return result;
}

/// Waits for a lock and keeps the thread, as `block` would. A long wait for a published lock moves to the
/// parking lot, where Scheduler::prospect() can see it.
int block_visibly(Worker& worker, const void* lock, LockAttempt auto attempt, std::invocable auto block) {
  constexpr Duration slice = 100ms;  // Ordinary contention ends within the first, and so stays in libc.

  Fiber& fiber = *worker.running_fiber();
  bool has_parked = false;
  int result = attempt(slice);
  if (is_busy(result) && (simulation_count.load(relaxed) != 0 || !can_park_here()))
    return count_if_taken(worker, lock, block());
  while (is_busy(result)) {
    if (const std::optional<std::uint64_t> mark = parking_lot::mark_if_published(lock)) {
      result = attempt(0ns);
      if (!is_busy(result)) break;
      reserve_thread(worker, fiber);  // Without the hooks, a fiber that started here might block it for good.
      has_parked |= parking_lot::wait_for_holder(lock, *mark, no_deadline);
      unreserve_thread(worker, fiber);
    }
    result = attempt(slice);
  }
  count_if_taken(worker, lock, result);
  if (has_parked) pass_on_wake_up(worker, lock, result);
  return result;
}

/// Takes and counts a lock. `block` is the caller's own libc call, whose deadline is `time` on `clock`.
int take_lock(Worker& worker, const void* lock, clockid_t clock, const timespec* time,
              LockAttempt auto attempt, std::invocable auto block) {
  if (const int result = attempt(0ns); result != EBUSY) return count_if_taken(worker, lock, result);
  // libc knows what to say to a bad time, and to a fiber that locks what it holds.
  const bool is_proper =
      is_valid_deadline(clock, time) && !worker.held_locks.holds(*worker.running_fiber(), lock);
  if (is_proper && should_park_here()) return contend(worker, lock, to_deadline(clock, time), attempt);
  if (is_proper && time == nullptr && parking_lot::any_published())
    return block_visibly(worker, lock, attempt, block);
  return count_if_taken(worker, lock, block());
}

/// Stops counting a lock that is about to be released. True if parking_lot::wake() must follow the release.
bool uncount(const void* lock, parking_lot::Wake how_many) noexcept;

/// Releases a lock through `unlock`. Wake::one is for a lock that has one holder at a time.
[[gnu::always_inline]] inline int release_lock(const void* lock, parking_lot::Wake how_many,
                                               std::invocable auto unlock) {
  Worker* worker = worker_of_fiber();
  const bool is_settled = worker != nullptr ? worker->held_locks.remove_latest(*worker->running_fiber(), lock)
                                            : !parking_lot::any_published();
  if (is_settled) [[likely]]
    return unlock();
  return [=]() __attribute__((noinline)) {
    const bool has_waiters = uncount(lock, how_many);
    const int result = unlock();
    if (has_waiters) parking_lot::wake(lock, how_many);
    return result;
  }();
}

// One name from each file of interposers, for link_lock_interposers().
void link_mutexes() noexcept;
void link_rwlocks() noexcept;
void link_conditions() noexcept;
void link_initialisers() noexcept;

}  // namespace ramie::detail
