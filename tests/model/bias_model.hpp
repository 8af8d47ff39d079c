#pragma once

// Three threads take a lock that is biased to the first, and may each bias it to themselves. In between they
// use a lock of their own. No two are inside at once, and each sees what the last one did.

#include <ramie/detail/bias.hpp>

inline void ramie::detail::SpinLock::lock_contended() noexcept {
  while (!try_lock()) Backoff::pause();
}

namespace ramie::model {

class BiasModel : public rl::test_suite<BiasModel, 3> {
 public:
  static constexpr std::array weakenings{
      Weakening{"try_enter", Access::fence, rl::mo_relaxed},
      Weakening{"try_enter", Access::store, rl::mo_relaxed},
      Weakening{"is_held", Access::load, rl::mo_relaxed},
      Weakening{"await_exit", Access::load, rl::mo_relaxed},
  };

  void before() {
    guarded_(here()) = 0;
    shared_.favour(users_[0]);
    for (std::size_t i = 0; i < own_.size(); ++i) own_[i].favour(users_[i]);
  }

  void thread(unsigned index) {
    detail::LockUser& self = users_[index];
    for (int round = 0; round < rounds; ++round) {
      detail::SpinLock& held = take(self);
      guarded_(here()) += 1;
      held.unlock();
      RL_ASSERT(own_[index].try_enter(self));
      self.stand_in.unlock();
    }
  }

  void after() { RL_ASSERT(guarded_(here()) == 3 * rounds); }

 private:
  static constexpr int rounds = 2;

  /// BiasedLock::take()
  detail::SpinLock& take(detail::LockUser& self) {
    if (shared_.try_enter(self)) return self.stand_in;
    lock_.lock();
    const detail::LockUser& last = *shared_.last_user();
    const bool was_biased = shared_.favours(last);
    shared_.pass_to(self);
    if (was_biased) {
      detail::light_barrier();  // The heavy one, which cannot be refused here.
      shared_.await_exit(last);
    }
    if (rl::rand(2) == 0) shared_.favour(self);
    return lock_;
  }

  std::array<detail::LockUser, 3> users_;
  std::array<detail::Bias, 3> own_;
  detail::Bias shared_;
  detail::SpinLock lock_;
  rl::var<int> guarded_;
};

}  // namespace ramie::model
