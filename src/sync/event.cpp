#include <ramie/event.hpp>

#include "src/sync/wait.hpp"

namespace ramie {

using namespace detail;

namespace {
constexpr WaitReason on_event{"Event::wait"};
}

void Event::set() noexcept {
  schedule_point();
  // The flag is set outside the guard, and waiters woken after that: whoever sees it may destroy the event.
  WakeList woken;
  for (;;) {
    State state = state_.load(relaxed);
    if (state != State::awaited) {
      if (state_.compare_exchange_weak(state, State::set, release, relaxed)) return;
      continue;
    }
    const Locked locked(guard_);
    waiters_.claim_all(woken);
    state_.compare_exchange_strong(state, State::clear, relaxed);
  }
}

void Event::reset() noexcept {
  schedule_point();
  State state = State::set;
  state_.compare_exchange_strong(state, State::clear, relaxed);
}

bool Event::park(Clock::time_point deadline) {
  Locked locked(guard_);
  State state = State::clear;
  state_.compare_exchange_strong(state, State::awaited, acquire, acquire);  // A failure may have seen set().
  return state == State::set || wait_or_throw(waiters_, locked, on_event, deadline);
}

}  // namespace ramie
