#pragma once

#include <cstdint>
#include <mutex>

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
    return change(State::free, State::held, detail::acquire);
  }

  bool try_lock_for(Timeout timeout) noexcept { return try_lock() || lock_contended(timeout.deadline()); }
  bool try_lock_until(detail::Deadline deadline) noexcept {
    return try_lock() || lock_contended(deadline.time());
  }

  /// Throws `std::logic_error` if the mutex is not locked.
  void unlock() {
    if (!change(State::held, State::free, detail::release)) [[unlikely]]
      unlock_contended();
    detail::schedule_point();
  }

 private:
  enum class State : std::uint8_t {
    free,
    held,
    held_and_awaited,  ///< The unlock has to wake a waiter. Entered and left under `guard_`.
  };

  bool change(State from, State to, std::memory_order order) noexcept {
    return state_.compare_exchange_strong(from, to, order, detail::relaxed);
  }

  bool lock_contended(Clock::time_point deadline) noexcept;
  bool take_or_ask_for_wake() noexcept;
  void unlock_contended();
  detail::Waiter* pass_on() noexcept;

  detail::SyncAtomic<State> state_{State::free};
  detail::SpinLock guard_;
  /// A woken waiter has yet to try again. Until it has, unlocks wake nobody else.
  bool waking_ = false;
  detail::WaitQueue waiters_;
};

}  // namespace ramie
