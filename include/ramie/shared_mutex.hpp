#pragma once

#include <cstdint>
#include <shared_mutex>

#include <ramie/detail/deadline.hpp>
#include <ramie/detail/reader_stripes.hpp>
#include <ramie/detail/wait_queue.hpp>
#include <ramie/mutex.hpp>

namespace ramie {

/// A lock for many readers or one writer. A waiting writer holds new readers off, so a reader must not lock
/// twice; a reader that writers keep overtaking is handed the lock. No member is a cancellation point.
class SharedMutex {
 public:
  constexpr SharedMutex() noexcept = default;
  SharedMutex(const SharedMutex&) = delete;
  SharedMutex& operator=(const SharedMutex&) = delete;

  void lock() noexcept { lock_before(no_deadline); }
  bool try_lock() noexcept;
  bool try_lock_for(Timeout timeout) noexcept { return lock_before(timeout.deadline()); }
  bool try_lock_until(detail::Deadline deadline) noexcept { return lock_before(deadline.time()); }

  /// Throws `std::logic_error` if no writer holds the lock.
  void unlock();

  void lock_shared() noexcept {
    if (!try_lock_shared()) [[unlikely]]
      lock_shared_contended(no_deadline);
  }

  /// Fails only if a writer holds the lock or waits for it.
  bool try_lock_shared() noexcept {
    detail::schedule_point();
    if (stripes_.seem_open() && stripes_.arrive()) return true;
    const detail::Locked locked(guard_);
    if (closed_) return false;
    if (holders_++ != 0) [[unlikely]]
      spread_readers();
    return true;
  }

  bool try_lock_shared_for(Timeout timeout) noexcept {
    return try_lock_shared() || lock_shared_contended(timeout.deadline());
  }
  bool try_lock_shared_until(detail::Deadline deadline) noexcept {
    return try_lock_shared() || lock_shared_contended(deadline.time());
  }

  /// Throws `std::logic_error` if it finds that no reader holds the lock. If readers have overlapped on
  /// several processors since the last writer, that mistake ends the process at the next `lock` instead.
  void unlock_shared() {
    if (!stripes_.seem_open() || !stripes_.depart()) {
      detail::SpinLock& guard = guard_.take();
      if (holders_ > 0 && !closed_) [[likely]] {
        --holders_;
        guard.unlock();
      } else {
        depart_under(guard);
      }
    }
    detail::schedule_point();
  }

 private:
  bool lock_before(Clock::time_point deadline) noexcept;
  bool lock_shared_contended(Clock::time_point deadline) noexcept;
  /// Entered with the guard, which it releases.
  void depart_under(detail::SpinLock& guard);

  // These need the guard.
  void spread_readers() noexcept;
  bool try_write() noexcept;
  void hand_to_writer(detail::WakeList& woken) noexcept;
  void release_readers(detail::WakeList& woken) noexcept;

  detail::ReaderStripes stripes_;
  /// Lets one writer at a time deal with the readers.
  Mutex writers_;

  detail::BiasedLock guard_;
  /// Exactly while a writer holds the lock or is next in line.
  bool closed_ = false;
  bool writing_ = false;
  /// The writer that holds `writers_` has yet to get the lock or give up.
  bool writer_next_ = false;
  /// The readers that hold the lock, less the sum of any open stripes.
  std::int64_t holders_ = 0;
  detail::WaitQueue next_writer_;
  detail::WaitQueue readers_;
};

}  // namespace ramie
