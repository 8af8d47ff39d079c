// Nothing may wait or throw inside an open wait, and the user's unlock() may do both. So a waiter first
// queues as an arrival, which a notification only marks; it opens its wait once the lock is let go.

#include <ramie/cond_var.hpp>

#include <ramie/cancel.hpp>
#include <ramie/sleep.hpp>

namespace ramie {

using namespace detail;

namespace {

constexpr WaitReason on_cond_var{"CondVar::wait"};

/// An arrival's note.
constexpr std::uint32_t notified = 1;

}  // namespace

CondVar::~CondVar() {
  const auto leaving = [this] {
    const Locked locked(guard_);
    return arrivals_.empty() && waiters_.empty() && (arriving_ != 0 || !waiters_.unused());
  };
  while (leaving()) {
    const Shield shield;
    yield();
  }
}

/// False if the arrival has been notified.
bool CondVar::end_arrival(WaitNode& arrival) noexcept {
  --arriving_;
  if (arrival.note == notified) return false;
  arrivals_.withdraw(arrival);
  return true;
}

WaitStatus CondVar::unlock_and_wait(FunctionRef unlock, Clock::time_point deadline) {
  schedule_point();
  WaitNode arrival;
  {
    const Locked locked(guard_);
    awaited_.store(true, relaxed);
    ++arriving_;
    arrivals_.push(arrival);
  }
  try {
    unlock();
  } catch (...) {
    const Locked locked(guard_);
    end_arrival(arrival);
    throw;
  }
  Locked locked(guard_);
  return end_arrival(arrival) ? waiters_.wait(locked, on_cond_var, deadline).status : WaitStatus::woken;
}

bool CondVar::notify_oldest(WakeList& woken) noexcept {
  if (WaitNode* node = waiters_.claim_one()) {
    woken.add(*node);
  } else if (WaitNode* arrival = arrivals_.front()) {
    arrivals_.withdraw(*arrival);
    arrival->note = notified;
  }
  return !waiters_.empty() || !arrivals_.empty();
}

void CondVar::notify_waiters(Reach reach) noexcept {
  WakeList woken;
  const Locked locked(guard_);
  bool more = notify_oldest(woken);
  while (more && reach == Reach::all) more = notify_oldest(woken);
  awaited_.store(more, relaxed);
}

}  // namespace ramie
