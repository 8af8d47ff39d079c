#pragma once

// The pthread locks that a worker's running fiber has taken since it last waited. Together with those that it
// has published in the parking lot, they are what Fiber::thread_locks counts.

#include <cstdint>

#include "runtime/fiber/fiber.hpp"

namespace ramie::detail {

class HeldLocks {
 public:
  HeldLocks() = default;
  HeldLocks(const HeldLocks&) = delete;
  HeldLocks& operator=(const HeldLocks&) = delete;
  ~HeldLocks() { free_room(); }

  void add(Fiber& fiber, const void* lock) noexcept {
    ++fiber.thread_locks;
    locks_[size_++] = lock;
    if (size_ == capacity_) [[unlikely]]
      grow();
  }

  /// False, with nothing changed, unless `lock` is the one that was added last.
  bool remove_latest(Fiber& fiber, const void* lock) noexcept {
    if (size_ == 0 || locks_[size_ - 1] != lock) [[unlikely]]
      return false;
    --size_;
    --fiber.thread_locks;
    return true;
  }

  enum class Was : std::uint8_t { not_held, unpublished, published };
  Was remove(Fiber& fiber, const void* lock) noexcept;

  [[nodiscard]] bool holds(const Fiber& fiber, const void* lock) const noexcept;

  /// Before the fiber leaves its thread. It takes the parking lot's locks.
  void publish(const Fiber& fiber) noexcept;

  /// For a fiber that ends with locks held. They stay locked, as they would after a thread.
  void abandon(Fiber& fiber) noexcept;

 private:
  /// Never through the allocator, whose locks these may be: jemalloc holds hundreds during a fork().
  void grow() noexcept;
  void free_room() noexcept;

  static constexpr std::uint32_t first_capacity = 14;

  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = first_capacity;
  const void** locks_ = first_room_;
  const void* first_room_[first_capacity]{};
};

/// Called when a runtime starts. It makes the linker take the interposers out of a static library, which it
/// would not if a sanitizer had defined the same names first.
void link_lock_interposers() noexcept;

}  // namespace ramie::detail
