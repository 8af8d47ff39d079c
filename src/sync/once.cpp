#include <ramie/once.hpp>

#include <stdexcept>

#include "src/sync/wait.hpp"

namespace ramie {

using namespace detail;

namespace {
constexpr WaitReason on_once{"Once::call"};
}

void Once::call_or_wait(FunctionRef f) {
  if (!take_turn()) return;
  try {
    f();
  } catch (...) {
    end_turn(Turn::threw);
    throw;
  }
  end_turn(Turn::returned);
}

/// False if another call returned first.
bool Once::take_turn() {
  const Waiter* self = &Waiter::current();
  Locked locked(guard_);
  if (done_.load(relaxed)) return false;
  if (caller_ == self) {
    throw std::logic_error("Once::call from inside its own function would wait for ever: use another Once");
  }
  if (caller_ == nullptr) {
    caller_ = self;
    return true;
  }
  wait_or_throw(waiters_, locked, on_once);
  return !done_.load(acquire);
}

void Once::end_turn(Turn turn) noexcept {
  WakeList woken;
  const Locked locked(guard_);
  caller_ = nullptr;
  if (turn == Turn::returned) {
    done_.store(true, release);
    waiters_.claim_all(woken);
  } else if (WaitNode* next = waiters_.claim_one()) {
    caller_ = next->waiter;
    woken.add(*next);
  }
}

}  // namespace ramie
