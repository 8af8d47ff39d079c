#include <ramie/barrier.hpp>

#include <exception>
#include <stdexcept>

#include <ramie/cancel.hpp>

namespace ramie {

using namespace detail;

namespace {

constexpr WaitReason on_barrier{"Barrier::wait"};
constexpr WaitReason completion{.text = "a Barrier's completion", .cancellable = false};

}  // namespace

void detail::throw_negative_parties() {
  throw std::invalid_argument("a Barrier was given a negative number of parties");
}

/// Gives the phase that the arrival counts towards.
std::uint64_t Barrier::count_arrival(Locked& locked, std::ptrdiff_t count) {
  while (completing_) {  // One party too many for this phase: it belongs to the next.
    waiters_.wait(locked, completion);
    guard_.lock();
    locked.adopt(guard_);
  }
  if (count <= 0 || count > missing_) {
    throw std::logic_error("a Barrier arrival must count at least one party, and no more than are missing");
  }
  missing_ -= count;
  return phase_;
}

/// Lets the guard go.
void Barrier::complete_phase(Locked& locked) {
  std::exception_ptr exception;
  if (completion_) {
    completing_ = true;
    locked.unlock();
    try {
      const Shield shield;  // It acts for every party, not for the one that happens to run it.
      completion_();
    } catch (...) {
      exception = std::current_exception();
    }
    guard_.lock();
    locked.adopt(guard_);
    completing_ = false;
  }
  WakeList woken;
  waiters_.claim_all(woken);
  missing_ = parties_;
  ++phase_;
  locked.unlock();
  woken.wake_all();
  if (exception) std::rethrow_exception(exception);
}

/// False, with the guard held, if the caller was cancelled while parties were missing.
bool Barrier::await_phase(Locked& locked, std::uint64_t phase) noexcept {
  if (phase_ != phase) return true;
  if (waiters_.wait(locked, on_barrier).status == WaitStatus::woken || phase_ != phase) return true;
  if (!completing_) return false;
  waiters_.wait(locked, completion);
  return true;
}

void Barrier::arrive_and_wait() {
  schedule_point();
  Locked locked(guard_);
  const std::uint64_t phase = count_arrival(locked, 1);
  if (missing_ == 0) return complete_phase(locked);
  if (await_phase(locked, phase)) return;
  ++missing_;
  locked.unlock();
  throw_cancelled();
}

void Barrier::arrive_and_drop() {
  schedule_point();
  Locked locked(guard_);
  count_arrival(locked, 1);
  --parties_;
  if (missing_ == 0) complete_phase(locked);
}

Barrier::arrival_token Barrier::arrive(std::ptrdiff_t count) {
  schedule_point();
  Locked locked(guard_);
  const arrival_token token{count_arrival(locked, count)};
  if (missing_ == 0) complete_phase(locked);
  return token;
}

void Barrier::wait(arrival_token token) {
  schedule_point();
  Locked locked(guard_);
  if (await_phase(locked, static_cast<std::uint64_t>(token))) return;
  locked.unlock();
  throw_cancelled();
}

}  // namespace ramie
