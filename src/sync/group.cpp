#include <ramie/detail/group.hpp>

#include <stdexcept>

#include "runtime/fiber/fiber.hpp"
#include "runtime/fiber/thread_waiter.hpp"

namespace ramie::detail {

namespace {

constexpr WaitReason starting{"TaskGroup::go, at the group's limit"};
constexpr WaitReason draining{.text = "the cancelled children of a group", .cancellable = false};

// Enough to show a pattern; a million children that fail alike must not keep a million exceptions.
constexpr int max_failures = 16;

void unlink(Child& child) noexcept {
  *child.link = child.next;
  if (child.next != nullptr) child.next->link = child.link;
  child.link = nullptr;
}

}  // namespace

void Group::add_checked(std::int64_t delta) {
  // To ThreadSanitizer, a done() comes before the waits that it ends, and orders nothing else.
  if (delta < 0) sanitizer::happens_before(&count_);
  WakeList woken;
  const sanitizer::Unseen unseen;
  Locked locked(guard_);
  if (delta < -count_ || (delta > 0 && delta > max_count - count_)) {
    locked.unlock();
    throw std::logic_error(delta < 0 ? "negative WaitGroup count: done() was called more often than add()"
                                     : "WaitGroup count overflow: add() was given too much");
  }
  count_ += delta;
  if (count_ == 0) claim_ready(woken);
}

bool Group::take_seat() noexcept {
  if (size_ >= limit_.load(relaxed)) return false;
  ++size_;
  return true;
}

void Group::claim_ready(WakeList& woken) noexcept {
  while (!starters_.empty() && size_ < limit_.load(relaxed)) {
    if (WaitNode* node = starters_.claim_one()) {
      ++size_;
      woken.add(*node);
    }
  }
  if (!waiters_.empty() && settled()) waiters_.claim_all(woken);
}

void Group::adopt(Child& child, Seat seat) noexcept {
  child.group = this;
  const Locked locked(guard_);
  if (seat == Seat::unreserved) ++size_;
  if (cancelled()) [[unlikely]] {
    request_cancel(child.cell());  // A draft is in no wait, so there is nobody to wake.
    return;
  }
  child.next = std::exchange(children_, &child);
  child.link = &children_;
  if (child.next != nullptr) child.next->link = &child.next;
}

void Group::leave(Child& child) noexcept {
  // Fiber-locals end first: like the closure, they may borrow from the waiter.
  if (FiberExtras* extras = Fiber::of(child.cell()).extras) destroy_locals(extras->locals);
  schedule_point();
  WakeList woken;
  const Locked locked(guard_);
  if (child.link != nullptr) unlink(child);
  --size_;
  claim_ready(woken);
}

WaitStatus Group::wait(const WaitReason& why) noexcept {
  schedule_point();
  for (const WaitReason* reason = &why;; reason = &draining) {
    {
      Locked locked(guard_);
      if (settled() || waiters_.wait(guard_, locked, *reason).status == WaitStatus::woken) {
        sanitizer::happens_after(&count_);
        return reason == &why ? WaitStatus::woken : WaitStatus::cancelled;
      }
    }
    cancel();
  }
}

bool Group::try_retract() noexcept {
  Locked locked(guard_);
  Child* child = children_;
  if (child == nullptr || size_ != 1 || !retract_fiber(child->cell())) return false;
  unlink(*child);
  --size_;
  locked.unlock();
  discard_fiber(child->cell());
  return true;
}

void Group::cancel() noexcept {
  {
    const Locked locked(guard_);
    ++count_;  // Keeps the waiters, who may destroy the group, until the loop is over.
  }
  for (;;) {
    Locked locked(guard_);
    cancelled_.store(true, relaxed);
    if (children_ == nullptr) break;
    Child& child = *children_;
    unlink(child);
    Waiter* waiter = request_cancel(child.cell());
    locked.unlock();
    if (waiter != nullptr) waiter->wake();
  }
  done();
}

void Group::fail(SourceSite site) noexcept {
  if (std::exception_ptr exception = std::current_exception(); !is_cancellation(exception)) {
    auto failure = std::make_unique<Failure>(Failure{std::move(exception), site, nullptr});
    const Locked locked(guard_);
    std::unique_ptr<Failure>* end = &failures_;
    int kept = 0;
    for (; *end != nullptr; end = &(*end)->next) ++kept;
    if (kept < max_failures) *end = std::move(failure);
  }
  if (!cancelled()) cancel();
}

std::unique_ptr<Failure> Group::reset() noexcept {
  const Locked locked(guard_);
  cancelled_.store(false, relaxed);
  return std::move(failures_);
}

void Group::reset_and_throw() {
  if (const auto failure = reset()) std::rethrow_exception(failure->exception);
  throw_if_cancelled();
}

void Group::set_limit(std::size_t limit) noexcept {
  schedule_point();
  WakeList woken;
  const Locked locked(guard_);
  limit_.store(limit, relaxed);
  claim_ready(woken);
}

void Group::reserve() {
  schedule_point();
  {
    Locked locked(guard_);
    if (take_seat() || starters_.wait(guard_, locked, starting).status == WaitStatus::woken) return;
  }
  cancel();
  throw_cancelled();
}

bool Group::try_reserve() noexcept {
  schedule_point();
  const Locked locked(guard_);
  return take_seat();
}

void Group::unreserve() noexcept {
  WakeList woken;
  const Locked locked(guard_);
  --size_;
  claim_ready(woken);
}

}  // namespace ramie::detail
