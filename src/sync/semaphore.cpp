#include <ramie/semaphore.hpp>

#include <stdexcept>

#include "src/sync/wait.hpp"

namespace ramie {

namespace {
constexpr detail::WaitReason acquiring{"Semaphore::acquire"};
}

void detail::throw_negative_permits() {
  throw std::invalid_argument("a Semaphore was given a negative number of permits");
}

bool Semaphore::acquire_contended(Clock::time_point deadline) {
  detail::Locked locked(guard_);
  // With no permit free, counting down gives `awaited`.
  std::ptrdiff_t permits = permits_.load(detail::relaxed);
  while (permits != awaited && !permits_.compare_exchange_weak(permits, permits - 1, detail::acquire)) {
  }
  return permits > 0 || wait_or_throw(waiters_, locked, acquiring, deadline);
}

/// Gives the permits that are left over.
std::ptrdiff_t Semaphore::serve_waiters(std::ptrdiff_t permits, detail::WakeList& woken) noexcept {
  const detail::Locked locked(guard_);
  if (permits_.load(detail::relaxed) != awaited) return permits;
  for (; permits > 0; --permits) {
    detail::WaitNode* node = waiters_.claim_one();
    if (node == nullptr) break;
    woken.add(*node);
  }
  if (waiters_.empty()) permits_.store(0, detail::relaxed);
  return permits;
}

void Semaphore::release(std::ptrdiff_t permits) {
  if (permits < 0) detail::throw_negative_permits();
  detail::schedule_point();
  // Spare permits are added outside the guard, and waiters woken after that: whoever gets a permit may
  // destroy the semaphore.
  detail::WakeList woken;
  while (permits > 0) {
    std::ptrdiff_t free = permits_.load(detail::relaxed);
    if (free == awaited) {
      permits = serve_waiters(permits, woken);
    } else if (permits > max() - free) {
      throw std::overflow_error("Semaphore::release would take the permits past Semaphore::max()");
    } else if (permits_.compare_exchange_weak(free, free + permits, detail::release, detail::relaxed)) {
      return;
    }
  }
}

}  // namespace ramie
