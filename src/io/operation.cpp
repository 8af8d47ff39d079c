#include "src/io/operation.hpp"

#include <ramie/sleep.hpp>

namespace ramie::detail {
namespace {

constexpr WaitReason on_turn{.text = "another fiber's use of a descriptor"};

}  // namespace

void Operation::give_way() {
  if (Waiter::current().is_fiber) yield();
}

Result<void> Operation::wait_for_turn() {
  while (!has_turn_) {
    Locked locked(descriptor_.lock_);
    if (const Result<void> allowed = may_go_on(); !allowed) return allowed;
    if (!std::exchange(turn_.taken, true)) {
      has_turn_ = true;
      break;
    }
    const WaitResult result = turn_.waiters.wait(locked, on_turn, deadline_);
    if (result.status == WaitStatus::cancelled) throw_cancelled();
    has_turn_ = result.status == WaitStatus::woken && result.note == Descriptor::your_turn;
  }
  return {};
}

Result<void> Operation::wait_for_event() {
  turn_.drained = false;
  descriptor_.streak_.store(0, relaxed);
  // A wait that timed out is reported by may_go_on(), since the deadline may have been moved meanwhile.
  const Pollable::Outcome outcome = descriptor_.pollable_.wait(direction_, epoch_, deadline_);
  if (outcome.error != 0) return os_error(-outcome.error);
  if (outcome.status == WaitStatus::cancelled) throw_cancelled();
  return {};
}

}  // namespace ramie::detail
