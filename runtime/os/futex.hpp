#pragma once

// How the runtime's threads block. Nothing here goes through pthreads, whose locks Ramie interposes.

#include <cstdint>

#include <ramie/detail/atomic.hpp>

#include "runtime/os/sanitizer.hpp"
#include "runtime/os/time.hpp"

namespace ramie::detail {

/// Wakes one known thread. A post is kept until it is taken, and posts do not add up.
class Doorbell {
 public:
  /// Anyone. The doorbell may be destroyed as soon as its owner has taken the post.
  void ring() noexcept;

  /// The owner only. False if the deadline came first.
  bool wait(TimePoint deadline = no_deadline) noexcept;

  [[nodiscard]] bool rung() const noexcept { return word_.load(relaxed) == posted; }

 private:
  enum : std::uint32_t { quiet, posted, awaited };
  Atomic<std::uint32_t> word_{quiet};
};

/// A lock that blocks the thread, for sections too long for a SpinLock. What it guards is the runtime's own.
class ThreadLock {
 public:
  void lock() noexcept {
    sanitizer::Unseen::begin();
    std::uint32_t expected = unlocked;
    if (!word_.compare_exchange_strong(expected, locked, acquire)) [[unlikely]]
      lock_contended();
  }
  void unlock() noexcept {
    if (word_.exchange(unlocked, release) == contended) [[unlikely]]
      wake_one();
    sanitizer::Unseen::end();
  }

 private:
  enum : std::uint32_t { unlocked, locked, contended };
  void lock_contended() noexcept;
  void wake_one() noexcept;

  Atomic<std::uint32_t> word_{unlocked};
};

}  // namespace ramie::detail
