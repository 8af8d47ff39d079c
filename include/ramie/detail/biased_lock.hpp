#pragma once

// A SpinLock that costs no atomic operation once a single worker has taken it many times in a row. The
// scheduler keeps fibers that talk on one worker, so that is the usual life of a busy channel or mutex.

#include <cstdint>

#include <ramie/detail/bias.hpp>

/// Never null. Threads other than workers share one user, which no lock favours.
extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local ramie::detail::LockUser* ramie_lock_user;

namespace ramie::detail {

/// The compiler would reuse a plain read of the variable after a switch to another thread.
inline LockUser& this_lock_user() noexcept {
  LockUser* user;
  asm volatile(
      "{movq ramie_lock_user@gottpoff(%%rip), %0|mov %0, qword ptr [rip + ramie_lock_user@gottpoff]}\n\t"
      "{movq %%fs:(%0), %0|mov %0, qword ptr fs:[%0]}"
      : "=r"(user)
      :
      : "memory");
  return *user;
}

class BiasedLock {
 public:
  /// Gives the SpinLock that the caller now holds, and unlocks when it is done.
  [[gnu::always_inline]] SpinLock& take() noexcept {
    LockUser& self = this_lock_user();
    if (bias_.try_enter(self)) return self.stand_in;
    lock_for(self);
    return lock_;
  }

  /// take() if the caller is the favourite, and otherwise null.
  [[gnu::always_inline]] SpinLock* take_if_favoured() noexcept {
    LockUser& self = this_lock_user();
    return bias_.try_enter(self) ? &self.stand_in : nullptr;
  }

  // For holding several at once. These never use the bias.

  void lock() noexcept { lock_for(this_lock_user()); }
  /// Also fails if it would have to wait for a favourite.
  bool try_lock() noexcept;
  void unlock() noexcept { lock_.unlock(); }
  /// What lock() and try_lock() take.
  SpinLock& spin_lock() noexcept { return lock_; }

 private:
  [[gnu::always_inline]] void lock_for(LockUser& self) noexcept {
    lock_.lock();
    note_use(self);
  }

  [[gnu::always_inline]] void note_use(LockUser& self) noexcept {
    if (!bias_.is_unbiased_after(self) || --countdown_ == 0) [[unlikely]]
      reconsider(self);
  }

  void reconsider(LockUser& self) noexcept;
  void revoke(const LockUser& former) noexcept;

  Bias bias_;
  /// The uses in a row that are left until it is biased. While it is: when that began, in microseconds.
  std::uint32_t countdown_ = 0;
  /// How many biases in a row were revoked before they had paid. Each doubles the countdown.
  std::uint8_t wasted_ = 0;
  SpinLock lock_;
};

}  // namespace ramie::detail
