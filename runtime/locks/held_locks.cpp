#include "runtime/locks/held_locks.hpp"

#include <algorithm>
#include <span>

#include "runtime/locks/parking_lot.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/stack/pages.hpp"

namespace ramie::detail {

HeldLocks::Was HeldLocks::remove(Fiber& fiber, const void* lock) noexcept {
  const auto held = std::span(locks_, size_);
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
  const auto held = std::span(locks_, size_);
  return std::find(held.begin(), held.end(), lock) != held.end() ||
         (fiber.thread_locks != size_ && parking_lot::is_published_by(lock, fiber));
}

void HeldLocks::publish(const Fiber& fiber) noexcept {
  // Each is taken off first, because publishing allocates, and the allocator's locks come through here.
  while (size_ != 0) parking_lot::publish(locks_[--size_], fiber);
}

void HeldLocks::grow() noexcept {
  const Pages pages = map_pages(round_up(2 * sizeof(void*) * capacity_, page_size));
  if (pages.begin == nullptr) fatal("no memory is left to count a fiber's pthread locks");
  auto* room = reinterpret_cast<const void**>(pages.begin);
  std::copy_n(locks_, size_, room);
  free_room();
  locks_ = room;
  capacity_ = static_cast<std::uint32_t>(pages.size / sizeof(void*));
}

void HeldLocks::free_room() noexcept {
  if (locks_ != first_room_) unmap_pages({reinterpret_cast<std::byte*>(locks_), sizeof(void*) * capacity_});
}

void HeldLocks::abandon(Fiber& fiber) noexcept {
  size_ = 0;
  parking_lot::unpublish_all(fiber);
  fiber.thread_locks = 0;
}

}  // namespace ramie::detail
