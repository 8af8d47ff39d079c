#pragma once

// A plain thread's side of the wait protocol: where a fiber switches away, a thread blocks.

#include <ramie/detail/waiter.hpp>

#include "runtime/os/futex.hpp"

namespace ramie::detail {

class ThreadWaiter : public Waiter {
 public:
  static ThreadWaiter& of_this_thread() noexcept;
  static ThreadWaiter& of(Waiter& waiter) noexcept { return static_cast<ThreadWaiter&>(waiter); }

  /// A descriptor to watch during the next wait, whose readiness counts as a wake-up. A waker reaches the
  /// thread through `wake_fd`, an eventfd; if that is negative, only once the wait has ended by itself.
  struct Watch {
    int fd = -1;
    short events = 0;
    int wake_fd = -1;
  };

  /// Before begin(), and with an empty Watch after the wait.
  void watch(const Watch& watch) noexcept { watch_ = watch; }

  /// Blocks until the open wait is decided, and its claimer has called unblock().
  void block(TimePoint deadline) noexcept;
  void unblock() noexcept;

  Attachment*& thread_locals();

 private:
  /// How the wait ends if nobody has claimed it yet.
  WaitStatus poll_watched(TimePoint deadline) noexcept;

  Doorbell doorbell_;
  Watch watch_;
  Attachment* locals_ = nullptr;
};

/// Destroys a waiter's locals, and any that their destructors create.
void destroy_locals(Attachment*& locals) noexcept;

}  // namespace ramie::detail
