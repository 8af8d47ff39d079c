#pragma once

// Waiting on a descriptor that belongs to the program. Its flags are never changed, and nothing is taken on
// trust about it, since it can be altered, or closed and its number reused, by calls that no hook sees.
//
// Asking the kernel takes six system calls a wait. A socket whose last read waited only briefly skips them,
// but only for a grace period, after which it asks after all. So stale notes can make one call late by that
// much, and can never make it wrong or stuck.

#include <sys/types.h>

#include <cstdint>

#include "runtime/events/pollable.hpp"
#include "runtime/os/time.hpp"

namespace ramie::detail::hooks {

/// Registers an open descriptor afresh, and has a close() wake its waiters. Gives an errno or 0.
int watch_afresh(Pollable& pollable) noexcept;

/// The descriptor's `revents` at this moment.
short poll_now(int fd, Direction direction) noexcept;

/// Whether a call in `direction` would now give an error, and move no bytes.
bool is_error_next(int fd, Direction direction) noexcept;

/// Whether it is open and in blocking mode.
bool is_blocking(int fd) noexcept;

/// A socket-level option of type int; -1 for what is no socket.
int socket_option(int fd, int name) noexcept;

/// The waits of one hooked call. Construct it before the first attempt.
class DescriptorWait {
 public:
  DescriptorWait(int fd, Direction direction) noexcept
      : pollable_(Pollable::find(fd)), fd_(fd), direction_(direction) {
    if (pollable_ == nullptr) return;
    epoch_ = pollable_->epoch(direction);
    closings_ = pollable_->hook_notes.closings.load(acquire);
  }

  enum class Next : std::uint8_t {
    retry,
    fail,   ///< With errno set. EAGAIN means non-blocking mode, or the socket's timeout.
    block,  ///< The fiber cannot park here, so the call has to block the thread.
  };

  /// After an attempt that would have blocked: waits for an event, or else until `retry_at`.
  Next wait(TimePoint retry_at = no_deadline) noexcept;

  /// When to make the next attempt, where no event will say. Each call gives a longer pause, up to a limit.
  TimePoint back_off() noexcept;

  /// Whether the last read emptied the socket and nothing has come since, so an attempt would be wasted.
  [[nodiscard]] bool is_drained() const noexcept {
    if (pollable_ == nullptr) return false;
    const HookNotes& notes = pollable_->hook_notes;
    return notes.pace.load(relaxed) == HookNotes::Pace::brisk_stream &&
           notes.drained_at.load(relaxed) == epoch_ && !pollable_->saw_exception() && may_skip_inspection();
  }

  /// After a read that got less than it asked for.
  void note_drained() noexcept {
    if (pollable_ != nullptr) pollable_->hook_notes.drained_at.store(epoch_, relaxed);
  }

 private:
  [[nodiscard]] bool may_skip_inspection() const noexcept;
  Next wait_uninspected() noexcept;
  Next inspect() noexcept;
  void note_pace() noexcept;
  Pollable::Outcome park(TimePoint deadline) noexcept;
  [[nodiscard]] bool was_closed() const noexcept;

  Pollable* pollable_;
  int fd_;
  Direction direction_;
  std::uint32_t epoch_ = 0;
  std::uint32_t closings_ = 0;
  /// When the call first had to wait.
  TimePoint start_ = no_deadline;
  /// The latest of back_off().
  Duration pause_ = 100us;

  // What inspect() found.
  bool inspected_ = false;
  bool sends_datagrams_ = false;
  ino_t inode_ = 0;
  TimePoint deadline_ = no_deadline;
};

}  // namespace ramie::detail::hooks
