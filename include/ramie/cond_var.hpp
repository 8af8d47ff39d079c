#pragma once

#include <concepts>
#include <condition_variable>
#include <cstdint>

#include <ramie/detail/deadline.hpp>
#include <ramie/detail/function_ref.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie {

namespace detail {

template <class L>
concept BasicLockable = requires(L& lock) {
  lock.lock();
  lock.unlock();
};

}  // namespace detail

/// `std::condition_variable_any` for fibers and threads. Waiters are notified in order, and never wake
/// spuriously. A cancelled wait takes the lock again and throws `Cancelled`; it uses up no notification.
class CondVar {
 public:
  constexpr CondVar() noexcept = default;
  CondVar(const CondVar&) = delete;
  CondVar& operator=(const CondVar&) = delete;

  /// May run as soon as every waiter has been notified.
  ~CondVar();

  void notify_one() noexcept { notify(Reach::one); }
  void notify_all() noexcept { notify(Reach::all); }

  template <detail::BasicLockable Lock>
  void wait(Lock& lock) {
    wait_until(lock, no_deadline);
  }

  template <detail::BasicLockable Lock, std::predicate Ready>
  void wait(Lock& lock, Ready ready) {
    while (!ready()) wait(lock);
  }

  template <detail::BasicLockable Lock>
  std::cv_status wait_until(Lock& lock, detail::Deadline deadline) {
    const detail::WaitStatus status = unlock_and_wait([&] { lock.unlock(); }, deadline.time());
    lock.lock();
    if (status == detail::WaitStatus::cancelled) detail::throw_cancelled();
    return status == detail::WaitStatus::woken ? std::cv_status::no_timeout : std::cv_status::timeout;
  }

  /// Gives the last answer of `ready`.
  template <detail::BasicLockable Lock, std::predicate Ready>
  bool wait_until(Lock& lock, detail::Deadline deadline, Ready ready) {
    while (!ready()) {
      if (wait_until(lock, deadline) == std::cv_status::timeout) return ready();
    }
    return true;
  }

  template <detail::BasicLockable Lock>
  std::cv_status wait_for(Lock& lock, Timeout timeout) {
    return wait_until(lock, timeout.deadline());
  }

  template <detail::BasicLockable Lock, std::predicate Ready>
  bool wait_for(Lock& lock, Timeout timeout, Ready ready) {
    return ready() || wait_until(lock, timeout.deadline(), ready);
  }

 private:
  enum class Reach : std::uint8_t { one, all };

  void notify(Reach reach) noexcept {
    detail::schedule_point();
    // A waiter raises the flag before it lets the user's lock go, and that lock orders the two.
    if (awaited_.load(detail::relaxed)) notify_waiters(reach);
  }

  void notify_waiters(Reach reach) noexcept;
  bool notify_oldest(detail::WakeList& woken) noexcept;
  detail::WaitStatus unlock_and_wait(detail::FunctionRef unlock, Clock::time_point deadline);
  bool end_arrival(detail::WaitNode& arrival) noexcept;

  detail::SpinLock guard_;
  detail::Atomic<bool> awaited_{false};
  /// Waiters that are letting their lock go, notified or not.
  std::uint32_t arriving_ = 0;
  /// Those of them that have not been notified.
  detail::WaitQueue arrivals_;
  detail::WaitQueue waiters_;
};

}  // namespace ramie
