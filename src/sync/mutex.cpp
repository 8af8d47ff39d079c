// While waiters are queued, either the lock is held or one of them has been woken and will see to the rest.
// In the second case the running fibers lock and unlock at full speed.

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
  bool may_spin = spinning_can_help();
  for (std::uint32_t losses = 0;;) {
    Locked locked(guard_);
    if (losses > 0) waking_ = false;
    if (!std::exchange(held_, true)) return true;
    if (std::exchange(may_spin, false) && waiters_.empty()) {
      locked.unlock();
      pause_briefly();
      continue;
    }
    const QueueEnd end = losses > 0 ? QueueEnd::front : QueueEnd::back;
    if (waiters_.wait(guard_, locked, locking, deadline, losses, end).status != WaitStatus::woken)
      return false;
    if (is_starving(losses++)) return true;
  }
}

void Mutex::pass_on(SpinLock& guard) {
  WakeList woken;
  Locked locked(guard, Locked::already_held);
  if (!held_) {
    locked.unlock();
    throw std::logic_error("unlock of an unlocked Mutex: each unlock() needs a lock() before it");
  }
  WaitNode* node = waiters_.claim_one();
  held_ = node != nullptr && is_starving(node->note);
  if (node == nullptr) return;
  waking_ = !held_;
  woken.add(*node);
}

}  // namespace ramie
