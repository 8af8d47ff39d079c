#pragma once

// A blocking call, made out of attempts that do not block.

#include <sys/socket.h>
#include <sys/uio.h>

#include <concepts>
#include <cstddef>
#include <span>

#include "src/hooks/call.hpp"
#include "src/hooks/descriptor_wait.hpp"

namespace ramie::detail::hooks {

enum class Blocking : bool { no, yes };

/// Makes the system call for what is left after `done` bytes or messages, and gives its result.
template <class F>
concept Attempt = std::is_invocable_r_v<ssize_t, F&, std::size_t, Blocking>;

/// As the `is_complete` of a call that returns with whatever it gets.
inline constexpr auto any_amount = [](std::size_t) { return true; };

/// Repeats `attempt` until `is_complete(done)`, the end of the stream or an error, and gives what the
/// blocking call would have.
ssize_t transfer(int fd, Direction direction, DescriptorWait& waits,
                 std::predicate<std::size_t> auto is_complete, Attempt auto attempt) {
  const int errno_before = errno;
  std::size_t done = 0;
  for (Blocking blocking = Blocking::no;;) {
    const ssize_t count = attempt(done, blocking);
    if (count > 0) done += static_cast<std::size_t>(count);
    if (count == 0 || (count > 0 && (blocking == Blocking::yes || is_complete(done)))) break;
    if (count < 0) {
      const bool would_block = errno == EAGAIN && blocking == Blocking::no;
      const DescriptorWait::Next next = would_block ? waits.wait() : DescriptorWait::Next::fail;
      if (next == DescriptorWait::Next::block) blocking = Blocking::yes;
      if (next == DescriptorWait::Next::fail && done != 0) break;
      if (next == DescriptorWait::Next::fail) {
        if (would_block) share_thread();
        return -1;
      }
    }
    // Another attempt would use up an error that the caller's next call is to report.
    if (done != 0 && is_error_next(fd, direction)) break;
  }
  errno = errno_before;
  share_thread();
  return static_cast<ssize_t>(done);
}

ssize_t transfer(int fd, Direction direction, std::predicate<std::size_t> auto is_complete,
                 Attempt auto attempt) {
  DescriptorWait waits(fd, direction);
  return transfer(fd, direction, waits, is_complete, attempt);
}

/// An attempt for a call that has no non-blocking form: makes `call` only if the descriptor is ready. Fibers
/// take turns, so that none takes what another was told of. A thread or a process still may, and then the
/// call blocks.
ssize_t call_if_ready(int fd, Direction direction, Blocking blocking, std::invocable auto call) {
  if (blocking == Blocking::yes) return call();
  if (poll_now(fd, direction) == 0) return fail(EAGAIN);
  if (!can_park_here()) return call();
  Pollable& pollable = Pollable::of(fd);
  Atomic<bool>& turn = pollable.hook_notes.turn_taken[static_cast<std::size_t>(direction)];
  if (turn.exchange(true, acquire)) return fail(EAGAIN);
  const ssize_t result = poll_now(fd, direction) != 0 ? call() : fail(EAGAIN);
  turn.store(false, release);
  pollable.interrupt(direction);
  return result;
}

inline std::size_t total_size(std::span<const iovec> pieces) noexcept {
  std::size_t total = 0;
  for (const iovec& piece : pieces) total += piece.iov_len;
  return total;
}

/// What to transfer next of `pieces`, once `done` bytes, fewer than all, are behind. The rest of a piece that
/// was begun goes alone, in `scratch`.
inline std::span<const iovec> remainder(std::span<const iovec> pieces, std::size_t done,
                                        iovec& scratch) noexcept {
  if (done == 0) return pieces;
  for (; done >= pieces.front().iov_len; pieces = pieces.subspan(1)) done -= pieces.front().iov_len;
  if (done == 0) return pieces;
  scratch = {static_cast<std::byte*>(pieces.front().iov_base) + done, pieces.front().iov_len - done};
  return {&scratch, 1};
}

inline msghdr message_of(std::span<const iovec> pieces) noexcept {
  return {.msg_iov = const_cast<iovec*>(pieces.data()), .msg_iovlen = pieces.size()};
}

// send_recv.cpp: the socket calls on a fiber, which read() and write() try first.
ssize_t receive(int fd, void* buffer, std::size_t size, int flags, sockaddr* from, socklen_t* from_size);
ssize_t receive(int fd, msghdr* message, int flags);
ssize_t transmit(int fd, const void* data, std::size_t size, int flags, const sockaddr* to,
                 socklen_t to_size);
ssize_t transmit(int fd, const msghdr* message, int flags);

}  // namespace ramie::detail::hooks
