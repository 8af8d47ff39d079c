#pragma once

// The pthread locks that a worker's running fiber has taken since it last waited. Together with those that it
// has published in the parking lot, they are what Fiber::thread_locks counts.

#include <array>
#include <cstdint>

#include "runtime/fiber/fiber.hpp"

namespace ramie::detail {

class HeldLocks {
 public:
  void add(Fiber& fiber, const void* lock) noexcept {
    ++fiber.thread_locks;
    locks_[size_++] = lock;
    if (size_ == locks_.size()) [[unlikely]]
      publish(fiber);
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
  std::uint32_t size_ = 0;
  std::array<const void*, 15> locks_{};
};

/// Called when a runtime starts. It makes the linker take the interposers out of a static library, which it
/// would not if a sanitizer had defined the same names first.
void link_lock_interposers() noexcept;

}  // namespace ramie::detail
