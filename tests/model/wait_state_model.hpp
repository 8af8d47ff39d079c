#pragma once

// One wait, raced by a waker, its deadline, a canceller, a thread that marks it as seen and one that freezes
// it to move the stack. Exactly one claim wins, a cancellation within reach is never lost and one out of
// reach never wins, whoever wins or freezes has the stack to itself, and a mark lasts as long as the wait.

#include <ramie/detail/wait_state.hpp>

namespace ramie::model {

class WaitStateModel : public rl::test_suite<WaitStateModel, 6> {
  using WaitStatus = detail::WaitStatus;

 public:
  static constexpr std::array weakenings{
      Weakening{"open", Access::update, rl::mo_acq_rel},
      Weakening{"open_lightly", Access::store, rl::mo_relaxed},
      Weakening{"claim_within", Access::load, rl::mo_acquire},
      Weakening{"try_freeze", Access::update, rl::mo_relaxed},
      Weakening{"thaw", Access::update, rl::mo_relaxed},
  };

  void before() {
    reach_ = rl::rand(scope_depth + 2);
    light_ = reach_ == 0 && rl::rand(2) == 0;
  }

  void thread(unsigned index) {
    switch (index) {
      case 0:
        return wait();
      case 1:
        return claim_if_published(WaitStatus::woken);
      case 2:
        return claim_if_published(WaitStatus::timed_out);
      case 3:
        return cancel();
      case 4:
        return mark();
      default:
        return freeze();
    }
  }

  void after() {
    RL_ASSERT(winners_ == (within_reach() || attempted_ ? 1 : 0));
    RL_ASSERT(state_.is_open() == (winners_ == 0));
    RL_ASSERT(!marked_ || state_.mark_seen() == (winners_ == 0));
    if (winners_ == 0) return;
    RL_ASSERT(state_.status() == outcome_);
    RL_ASSERT(within_reach() || outcome_ != WaitStatus::cancelled);
  }

 private:
  static constexpr detail::ScopeDepth scope_depth = 1;

  [[nodiscard]] bool within_reach() const { return reach_ <= scope_depth; }

  /// Waiter::begin() and Waiter::park()
  void wait() {
    stack_(here()) = 0;
    if (light_) {
      state_.open_lightly();
      detail::SplitBarrier::light();
    } else {
      state_.open(reach_);
    }
    published_.store(true, rl::mo_release);
    if (within_reach() && requested_.load(rl::mo_seq_cst) && state_.claim(WaitStatus::cancelled)) {
      win(WaitStatus::cancelled);
    }
  }

  /// WaitQueue::claim() and Timers::expire(), which find the waiter under a lock.
  void claim_if_published(WaitStatus status) {
    if (!published_.load(rl::mo_acquire)) return;
    attempted_ = true;
    if (state_.claim(status)) win(status);
  }

  /// Scope::cancel(), or Scheduler::shut_down()
  void cancel() {
    requested_.store(true, rl::mo_seq_cst);
    if (light_) detail::SplitBarrier::heavy();
    if (state_.claim_for_scope(scope_depth)) win(WaitStatus::cancelled);
  }

  /// Two visits to a compact fiber.
  void mark() {
    RL_ASSERT(!state_.mark_seen());
    marked_ = state_.mark_seen();
  }

  void freeze() {
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (!state_.try_freeze()) continue;
      stack_(here()) += 1;
      RL_ASSERT(winners_ == 0);
      state_.thaw();
    }
  }

  void win(WaitStatus status) {
    stack_(here()) += 1;
    ++winners_;
    outcome_ = status;
  }

  detail::WaitState state_;
  detail::Atomic<bool> published_;
  detail::Atomic<bool> requested_;
  rl::var<int> stack_;

  // The check's own notes, which order nothing.
  detail::ScopeDepth reach_ = 0;
  bool light_ = false;
  bool attempted_ = false;
  bool marked_ = false;
  int winners_ = 0;
  WaitStatus outcome_{};
};

}  // namespace ramie::model
