#pragma once

// A worker thread's dealings with locks: its right to have them biased to it, and what sharing them with
// other cores has cost it.

#include <ramie/detail/bias.hpp>

#include "runtime/os/time.hpp"

namespace ramie::detail {

struct alignas(128) WorkerLockUser : LockUser {
  /// This much friction calls for a look at whether the worker does more harm than good.
  static constexpr Duration notable_friction = 40us;

  /// The calling thread's, or null if it is not a worker's.
  static WorkerLockUser* current() noexcept;

  /// The calling thread gets one, until it calls leave(). Null if there is no memory.
  static WorkerLockUser* join(void (*on_friction)() noexcept) noexcept;
  static void leave() noexcept;

  void add_friction(Duration lost) noexcept;

  // Only its own thread.
  /// An estimate of all the time lost to locks that another core held or had held last.
  Duration friction{0};
  /// Who that was most recently; only to tell which.
  const LockUser* rival = nullptr;
  /// Called whenever `friction` passes a multiple of `notable_friction`. The thread may hold a lock.
  void (*on_friction)() noexcept = nullptr;
  bool may_be_favoured = false;

  Atomic<bool> in_use{true};
  WorkerLockUser* next = nullptr;
};

}  // namespace ramie::detail
