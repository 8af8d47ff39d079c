#pragma once

#include <cstddef>
#include <limits>

#include <ramie/detail/deadline.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie {

namespace detail {
[[noreturn]] void throw_negative_permits();
}

/// `std::counting_semaphore` for fibers and threads. Waiters get permits in order. A cancelled fiber that
/// would have to wait throws `Cancelled`, and has taken no permit.
class Semaphore {
 public:
  /// Throws `std::invalid_argument` if `permits` is negative.
  constexpr explicit Semaphore(std::ptrdiff_t permits = 0) : permits_(permits) {
    if (permits < 0) detail::throw_negative_permits();
  }
  Semaphore(const Semaphore&) = delete;
  Semaphore& operator=(const Semaphore&) = delete;

  static constexpr std::ptrdiff_t max() noexcept { return std::numeric_limits<std::ptrdiff_t>::max(); }

  void acquire() {
    if (!try_acquire()) acquire_contended(no_deadline);
  }

  /// Fails only if no permit is free.
  bool try_acquire() noexcept {
    detail::schedule_point();
    std::ptrdiff_t permits = permits_.load(detail::relaxed);
    while (permits > 0) {
      if (permits_.compare_exchange_weak(permits, permits - 1, detail::acquire, detail::relaxed)) return true;
    }
    return false;
  }

  bool try_acquire_for(Timeout timeout) { return try_acquire() || acquire_contended(timeout.deadline()); }
  bool try_acquire_until(detail::Deadline deadline) {
    return try_acquire() || acquire_contended(deadline.time());
  }

  /// Throws `std::invalid_argument` if `permits` is negative, and `std::overflow_error` past `max()`.
  void release(std::ptrdiff_t permits = 1);

 private:
  /// In `permits_`: none is free, and there may be waiters. Entered and left under the guard.
  static constexpr std::ptrdiff_t awaited = -1;

  bool acquire_contended(Clock::time_point deadline);
  std::ptrdiff_t serve_waiters(std::ptrdiff_t permits, detail::WakeList& woken) noexcept;

  detail::SyncAtomic<std::ptrdiff_t> permits_;
  detail::SpinLock guard_;
  detail::WaitQueue waiters_;
};

}  // namespace ramie
