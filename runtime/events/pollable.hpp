#pragma once

// What the poller knows of one descriptor number. Entries live as long as the process, so a late event
// can only cause a spurious wake-up, and every waiter retries its system call.
//
//   epoch = pollable.epoch(direction);  system call gives EAGAIN;  pollable.wait(direction, epoch, ...)

#include <cstdint>
#include <vector>

#include <ramie/detail/wait_queue.hpp>

#include "runtime/os/futex.hpp"

namespace ramie::detail {

class Poller;

enum class Direction : std::uint8_t { read, write };

/// What ramie::hooks remembers of a descriptor number.
struct HookNotes {
  /// How long its reads have had to wait of late.
  enum class Pace : std::uint8_t { slow, brisk, brisk_stream };

  Atomic<std::uint32_t> closings{0};
  /// The process whose hooks have waited on it since it was last closed, or 0.
  Atomic<int> waited_in{0};
  /// The read epoch at the last short read.
  Atomic<std::uint32_t> drained_at{0};
  Atomic<Pace> pace{Pace::slow};
  /// For each direction: a fiber is making a blocking call because the descriptor was ready.
  Atomic<bool> turn_taken[2]{};
};

class alignas(64) Pollable {
 public:
  /// The entry for `fd`, which must not be negative.
  static Pollable& of(int fd);
  /// The same for any number, without allocating; null stands for an entry that nothing has happened to.
  static Pollable* find(int fd) noexcept;
  /// No entry exists beyond it.
  static unsigned highest_number() noexcept;

  /// Counts the events and interruptions in one direction.
  [[nodiscard]] std::uint32_t epoch(Direction direction) const noexcept {
    return side(direction).epoch.load(acquire);
  }

  /// Whether a hang-up, an error or urgent data was seen, after which a short read proves nothing.
  [[nodiscard]] bool saw_exception() const noexcept { return exception_.load(acquire); }

  struct Outcome {
    WaitStatus status;
    /// The errno of a descriptor that cannot be waited on, or 0.
    int error;
  };

  /// Waits, on a fiber or a plain thread, until the epoch has moved on from `seen`. The first wait in a
  /// runtime registers the descriptor there. The caller keeps it open meanwhile.
  Outcome wait(Direction direction, std::uint32_t seen, Clock::time_point deadline) noexcept;

  /// Moves the epoch on and wakes that direction's waiters: for a close or a new deadline.
  void interrupt(Direction direction) noexcept;

  /// Deregisters the descriptor. Call it before closing.
  void forget() noexcept;

  // The parts of wait(), for a fiber that waits on several descriptors.

  /// Registers the descriptor with the calling fiber's runtime, for both directions. It always asks the
  /// kernel, since the descriptor may have been closed without forget(). Gives an errno or 0.
  int watch_again() noexcept;
  /// Between begin() and park(). False, with the node left out, if the epoch has moved on from `seen`.
  bool enqueue(Direction direction, std::uint32_t seen, WaitNode& node) noexcept;
  void withdraw(Direction direction, WaitNode& node) noexcept;

  HookNotes hook_notes;

 private:
  friend class Poller;

  struct Side {
    Atomic<std::uint32_t> epoch{0};
    WaitQueue waiters;
  };

  Side& side(Direction direction) noexcept { return sides_[static_cast<int>(direction)]; }
  [[nodiscard]] const Side& side(Direction direction) const noexcept {
    return sides_[static_cast<int>(direction)];
  }

  /// The poller's side: records an epoll event and claims the waiters that it concerns.
  void deliver(std::uint32_t events, WakeList& woken) noexcept;
  void advance(Direction direction, WakeList& woken) noexcept;
  Outcome wait_on_thread(Direction direction, std::uint32_t seen, Clock::time_point deadline) noexcept;
  /// Registers the descriptor with the calling fiber's runtime if it is not yet. Gives an errno or 0.
  int watch() noexcept;
  void watch_writes() noexcept;
  /// The epoll events to ask for.
  [[nodiscard]] std::uint32_t interest() const noexcept;
  int register_with(Poller& poller) noexcept;
  static void forget_poller(Poller& poller) noexcept;

  SpinLock lock_;
  Atomic<bool> exception_{false};
  int fd_ = -1;
  Side sides_[2];

  ThreadLock registration_lock_;
  /// Only once a writer has had to wait: a new socket, and every datagram sent, would be an event for nobody.
  Atomic<bool> watches_writes_{false};
  /// One for each runtime that has waited here.
  std::vector<Poller*> pollers_;
  /// One of `pollers_` or null, so that the usual wait takes no lock to find itself registered.
  Atomic<Poller*> latest_poller_{nullptr};
};

}  // namespace ramie::detail
