#include "runtime/scheduler/throttle.hpp"

#include <algorithm>
#include <mutex>

namespace ramie::detail {

void Throttle::publish() noexcept {
  const bool full = hogs_.size() >= limit_;
  hog_count_.store(hogs_.size(), relaxed);
  engaged_.store(full, relaxed);
  holds_fibers_.store(!held_.empty(), relaxed);
  can_admit_.store(!full && !held_.empty(), seq_cst);  // Counts as queued work in the wake-up protocol.
}

bool Throttle::hold_back(Fiber& fiber) noexcept {
  const std::lock_guard guard(lock_);
  if (hogs_.size() < limit_ || std::find(hogs_.begin(), hogs_.end(), fiber.body) == hogs_.end()) return false;
  held_.push(fiber);
  publish();
  return true;
}

Fiber* Throttle::admit() noexcept {
  if (!can_admit()) return nullptr;
  const std::lock_guard guard(lock_);
  Fiber* fiber = hogs_.size() < limit_ ? held_.pop() : nullptr;
  if (fiber != nullptr) {
    hogs_.push_back(fiber->body);
    if (progress_ == Progress::hog_finished) progress_ = Progress::hog_replaced;
  }
  publish();
  return fiber;
}

void Throttle::add_hog(FiberCell::Body body) noexcept {
  const std::lock_guard guard(lock_);
  hogs_.push_back(body);
  publish();
}

void Throttle::remove_hog(FiberCell::Body body) noexcept {
  const std::lock_guard guard(lock_);
  hogs_.erase(std::find(hogs_.begin(), hogs_.end(), body));
  if (progress_ == Progress::none) progress_ = Progress::hog_finished;
  if (held_.empty()) limit_ = std::clamp(hogs_.size() + 1, least_limit_, limit_);
  publish();
}

void Throttle::relax(TimePoint now) noexcept {
  // Jobs shorter than this never run on more threads than there are processors.
  constexpr Duration first_patience = 100ms;
  constexpr Duration later_patience = 5ms;

  if (!holds_fibers()) {
    raise_at_ = no_deadline;
    return;
  }
  const std::lock_guard guard(lock_);
  const Duration extra = reluctance(limit_ - least_limit_);
  if (progress_ == Progress::hog_replaced || raise_at_ == no_deadline) {
    progress_ = Progress::none;
    raise_at_ = now + first_patience + extra;
  } else if (now >= raise_at_ && hogs_.size() >= limit_) {
    progress_ = Progress::none;
    limit_ = hogs_.size() + 1;
    raise_at_ = now + later_patience + extra;
    publish();
  }
}

}  // namespace ramie::detail
