#include "runtime/locks/held_locks.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "runtime/locks/parking_lot.hpp"

namespace ramie::detail {

HeldLocks::Was HeldLocks::remove(Fiber& fiber, const void* lock) noexcept {
  const auto held = std::span(locks_).first(size_);
  if (const auto found = std::find(held.begin(), held.end(), lock); found != held.end()) {
    std::rotate(found, found + 1, held.end());
    remove_latest(fiber, lock);
    return Was::unpublished;
  }
  if (fiber.thread_locks == size_ || !parking_lot::unpublish(lock, &fiber)) return Was::not_held;
  --fiber.thread_locks;
  return Was::published;
}

bool HeldLocks::holds(const Fiber& fiber, const void* lock) const noexcept {
  const auto held = std::span(locks_).first(size_);
  return std::find(held.begin(), held.end(), lock) != held.end() ||
         (fiber.thread_locks != size_ && parking_lot::is_published_by(lock, fiber));
}

void HeldLocks::publish(const Fiber& fiber) noexcept {
  // Emptied first, because publishing allocates, and the allocator's locks come through here.
  const auto locks = locks_;
  for (const void* lock : std::span(locks).first(std::exchange(size_, 0))) parking_lot::publish(lock, fiber);
}

void HeldLocks::abandon(Fiber& fiber) noexcept {
  size_ = 0;
  parking_lot::unpublish_all(fiber);
  fiber.thread_locks = 0;
}

}  // namespace ramie::detail
