#pragma once

// Guards a few instructions. Its holder never parks, and wakes nobody until it has let go.

#include <concepts>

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

  // For one that only a single thread ever takes, and others look at.
  void lock_unopposed() noexcept { held_.store(true, relaxed); }
  [[nodiscard]] bool is_held(decltype(relaxed) order) const noexcept { return held_.load(order); }

  /// lock(), in the form that BiasedLock has too.
  SpinLock& take() noexcept {
    lock();
    return *this;
  }

 private:
  void lock_contended() noexcept;

  SyncAtomic<bool> held_{false};
};

template <class L>
concept ShortLock = requires(L& lock) {
  { lock.take() } -> std::same_as<SpinLock&>;
};

/// Holds a lock until it is released or goes out of scope.
class [[nodiscard]] Locked {
 public:
  [[gnu::always_inline]] explicit Locked(ShortLock auto& lock) noexcept : lock_(&lock.take()) {}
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
