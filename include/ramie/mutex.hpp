#pragma once

#include <mutex>
#include <utility>

#include <ramie/detail/deadline.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie {

/// A lock that parks the fiber instead of its thread. It may be held across any wait, and unlocked by another
/// fiber or thread. It is not recursive. No member is a cancellation point.
///
/// A running fiber may overtake the waiters, but one that has been overtaken twice is handed the lock.
class Mutex {
 public:
  constexpr Mutex() noexcept = default;
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      lock_contended(no_deadline);
  }

  /// Fails only if the lock is held.
  bool try_lock() noexcept {
    detail::schedule_point();
    const detail::Locked locked(guard_);
    return !std::exchange(held_, true);
  }

  bool try_lock_for(Timeout timeout) noexcept { return try_lock() || lock_contended(timeout.deadline()); }
  bool try_lock_until(detail::Deadline deadline) noexcept {
    return try_lock() || lock_contended(deadline.time());
  }

  /// Throws `std::logic_error` if the mutex is not locked.
  void unlock() {
    detail::SpinLock& guard = guard_.take();
    if (held_ && (waking_ || waiters_.empty())) [[likely]] {
      held_ = false;
      guard.unlock();
    } else {
      pass_on(guard);
    }
    detail::schedule_point();
  }

 private:
  bool lock_contended(Clock::time_point deadline) noexcept;
  void pass_on(detail::SpinLock& guard);

  detail::BiasedLock guard_;
  bool held_ = false;
  /// A woken waiter has yet to try again. Until it has, unlocks wake nobody else.
  bool waking_ = false;
  detail::WaitQueue waiters_;
};

}  // namespace ramie
