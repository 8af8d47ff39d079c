#pragma once

// Guards a few instructions. Its holder never parks, and wakes nobody until it has let go.

#include <ramie/detail/sync_atomic.hpp>

namespace ramie::detail {

class SpinLock {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }
  bool try_lock() noexcept { return !held_.exchange(true, acquire); }
  void unlock() noexcept { held_.store(false, release); }

 private:
  void lock_contended() noexcept;

  SyncAtomic<bool> held_{false};
};

/// Holds a SpinLock until it is released or goes out of scope.
class [[nodiscard]] Locked {
 public:
  explicit Locked(SpinLock& lock) noexcept : lock_(&lock) { lock.lock(); }
  enum AlreadyHeld : bool { already_held };
  Locked(SpinLock& lock, AlreadyHeld) noexcept : lock_(&lock) {}
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() {
    if (lock_ != nullptr) lock_->unlock();
  }

  void unlock() noexcept { hand_over().unlock(); }

  /// Passes the duty to unlock to the caller.
  SpinLock& hand_over() noexcept {
    SpinLock* lock = lock_;
    lock_ = nullptr;
    return *lock;
  }

  /// Takes on the duty to unlock a lock that is held.
  void adopt(SpinLock& lock) noexcept { lock_ = &lock; }

 private:
  SpinLock* lock_;
};

}  // namespace ramie::detail
