#pragma once

// The thread that waits on the poller when no worker does: they are all running fibers that do not switch, or
// blocked. It re-queues the fibers whose descriptors or timers are ready, on the global queue. At other times
// it is off duty, since each event would wake it for nothing.

#include "runtime/os/futex.hpp"
#include "runtime/os/thread.hpp"

namespace ramie::detail {

class Scheduler;

class Netpoller {
 public:
  explicit Netpoller(Scheduler& scheduler) noexcept : scheduler_(scheduler) {}

  /// Gives an errno or 0.
  int start() noexcept;
  /// After the workers have stopped.
  void stop() noexcept;

  /// A worker has just looked for events.
  void note_poll() noexcept {
    if (!polled_.load(relaxed)) polled_.store(true, relaxed);
  }

  /// The monitor only: puts it on duty unless a worker is listening, or has polled since the last call.
  void cover_if_neglected() noexcept;
  /// The monitor only: the same, whoever has polled.
  void cover() noexcept;

 private:
  void run() noexcept;

  Scheduler& scheduler_;
  alignas(64) Atomic<bool> polled_{false};
  Atomic<bool> on_duty_{false};
  Atomic<bool> stopping_{false};
  Doorbell doorbell_;
  Thread thread_;
};

}  // namespace ramie::detail
