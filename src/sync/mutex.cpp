// While waiters are queued, either the state is `held_and_awaited` or one of them has been woken and will
// see to the rest. In the second case the running fibers lock and unlock at full speed.

#include <ramie/mutex.hpp>

#include <stdexcept>

#include "src/sync/spin.hpp"

namespace ramie {

using namespace detail;

namespace {

constexpr WaitReason locking{.text = "Mutex::lock", .cancellable = false};

// A hand-off leaves the lock with a fiber that is not running yet, so it is kept for those that need it.
constexpr std::uint32_t losses_before_hand_off = 2;

/// A waiter's note counts the times it was woken in vain.
bool is_starving(std::uint32_t losses) { return losses >= losses_before_hand_off; }

}  // namespace

bool Mutex::lock_contended(Clock::time_point deadline) noexcept {
  // One more try, not a loop: that outlasts a chance collision, but when two cores hammer the lock one of
  // them soon parks and leaves the cache line to the other.
  if (state_.load(relaxed) != State::held_and_awaited && spinning_can_help()) {
    pause_briefly();
    if (change(State::free, State::held, acquire)) return true;
  }
  for (std::uint32_t losses = 0;; ++losses) {
    Locked locked(guard_);
    if (losses > 0) waking_ = false;
    if (take_or_ask_for_wake()) return true;
    const QueueEnd end = losses > 0 ? QueueEnd::front : QueueEnd::back;
    if (waiters_.wait(locked, locking, deadline, nullptr, losses, end).status != WaitStatus::woken)
      return false;
    if (is_starving(losses)) return true;
  }
}

bool Mutex::take_or_ask_for_wake() noexcept {
  const State taken = waking_ || waiters_.empty() ? State::held : State::held_and_awaited;
  for (;;) {
    const State state = state_.load(relaxed);
    if (state == State::free) {
      if (change(State::free, taken, acquire)) return true;
    } else if (waking_ || state == State::held_and_awaited ||
               change(State::held, State::held_and_awaited, relaxed)) {
      return false;
    }
  }
}

void Mutex::unlock_contended() {
  // With nobody to wake, the guard is let go before the lock: the next owner may destroy the mutex.
  do {
    if (state_.load(relaxed) == State::free) {
      throw std::logic_error("unlock of an unlocked Mutex: each unlock() needs a lock() before it");
    }
    if (Waiter* waiter = pass_on()) return waiter->wake();
  } while (!change(State::held, State::free, release));
}

/// Gives the lock up for the oldest waiter, and returns it. If there is none, the lock stays held.
Waiter* Mutex::pass_on() noexcept {
  const Locked locked(guard_);
  const WaitNode* node = waiters_.claim_one();
  if (node != nullptr && !is_starving(node->note)) {
    waking_ = true;
    state_.store(State::free, release);
  } else if (waiters_.empty()) {
    state_.store(State::held, relaxed);
  }
  return node != nullptr ? node->waiter : nullptr;
}

}  // namespace ramie
