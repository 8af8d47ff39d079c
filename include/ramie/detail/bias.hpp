#pragma once

// Which thread used a lock last, and whether the lock is biased to it. The favourite enters with plain
// stores. Anybody else takes the lock's SpinLock and then revokes the bias, and pays for the fence:
//
//   the favourite                       a revoker
//   1. marks itself as inside           1. replaces the favourite in the word
//   2. a light barrier                  2. a heavy barrier
//   3. reads the word, and may back out 3. waits until the favourite is not inside

#include <cstdint>

#include <ramie/detail/spin_lock.hpp>

namespace ramie::detail {

/// A thread, as locks know it. A lock may name one for ever, so they are reused and never freed.
struct LockUser {
  /// Stands in for the one lock that the thread holds as its favourite. Only that thread takes it.
  SpinLock stand_in;
  Atomic<void*> inside{nullptr};
};

class Bias {
 public:
  /// If true, the caller holds the lock until it unlocks `self.stand_in`.
  [[gnu::always_inline]] bool try_enter(LockUser& self) noexcept {
    if (!favours(self) || self.stand_in.is_held(relaxed)) return false;
    self.stand_in.lock_unopposed();
    self.inside.store(this, release);  // Publishes its work under an earlier lock to await_exit().
    light_barrier();
    if (favours(self)) [[likely]]
      return true;
    self.stand_in.unlock();
    return false;
  }

  [[nodiscard]] bool favours(const LockUser& user) const noexcept {
    return word_.load(relaxed) == (word_for(user) | favoured);
  }

  // The rest need the lock's SpinLock.

  [[nodiscard]] bool is_unbiased_after(const LockUser& user) const noexcept {
    return word_.load(relaxed) == word_for(user);
  }
  [[nodiscard]] LockUser* last_user() const noexcept {
    return reinterpret_cast<LockUser*>(word_.load(relaxed) & ~favoured);  // NOLINT(*-int-to-ptr)
  }

  void favour(LockUser& self) noexcept { word_.store(word_for(self) | favoured, relaxed); }

  /// Makes the caller the last user. If another was the favourite, a heavy barrier and await_exit() follow.
  void pass_to(LockUser& self) noexcept { word_.store(word_for(self), relaxed); }

  void await_exit(const LockUser& former) const noexcept {
    Backoff backoff;
    while (former.stand_in.is_held(acquire) && former.inside.load(acquire) == this) backoff.pause();
  }

 private:
  static constexpr std::uintptr_t favoured = 1;

  static std::uintptr_t word_for(const LockUser& user) noexcept {
    return reinterpret_cast<std::uintptr_t>(&user);
  }

  Atomic<std::uintptr_t> word_{0};
};

}  // namespace ramie::detail
