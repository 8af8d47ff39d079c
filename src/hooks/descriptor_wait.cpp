#include "src/hooks/descriptor_wait.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runtime/fiber/float_state.hpp"
#include "runtime/os/syscall.hpp"
#include "src/hooks/call.hpp"

namespace ramie::detail::hooks {
namespace {

/// Long enough for a server to get round thousands of busy connections.
constexpr Duration grace = 50ms;

ino_t inode_of(int fd) noexcept {
  struct stat status{};
  system_call(SYS_fstat, fd, &status);
  return status.st_ino;
}

TimePoint socket_deadline(int fd, Direction direction, TimePoint start) noexcept {
  timeval limit{};
  socklen_t size = sizeof limit;
  const int name = direction == Direction::read ? SO_RCVTIMEO : SO_SNDTIMEO;
  system_call(SYS_getsockopt, fd, SOL_SOCKET, name, &limit, &size);
  if (limit.tv_sec == 0 && limit.tv_usec == 0) return no_deadline;
  return to_timeout({limit.tv_sec, limit.tv_usec * 1000}).after(start);
}

Pollable::Outcome sleep_through_events(TimePoint deadline) noexcept {
  return {pause_until(deadline) ? WaitStatus::timed_out : WaitStatus::cancelled, 0};
}

DescriptorWait::Next failure(int error) noexcept {
  errno = error;
  return DescriptorWait::Next::fail;
}

}  // namespace

int watch_afresh(Pollable& pollable) noexcept {
  Atomic<pid_t>& process = pollable.hook_notes.waited_in;
  if (process.load(relaxed) == 0) process.store(static_cast<pid_t>(system_call(SYS_getpid)), seq_cst);
  return pollable.watch_again();
}

short poll_now(int fd, Direction direction) noexcept {
  pollfd entry{fd, static_cast<short>(direction == Direction::read ? POLLIN : POLLOUT), 0};
  while (system_call(SYS_poll, &entry, 1, 0) == -EINTR) continue;
  return entry.revents;
}

bool is_error_next(int fd, Direction direction) noexcept {
  const short events = poll_now(fd, direction);
  if ((events & POLLERR) == 0) return false;
  if (socket_option(fd, SO_TYPE) != SOCK_STREAM) return true;
  if ((events & POLLHUP) == 0) return false;  // Only timestamps and the like, in the error queue.
  int unread = 0;                             // What came before a reset is read before it.
  if (direction == Direction::read) system_call(SYS_ioctl, fd, FIONREAD, &unread);
  return unread == 0;
}

bool is_blocking(int fd) noexcept {
  const long flags = system_call(SYS_fcntl, fd, F_GETFL);
  return flags >= 0 && (flags & O_NONBLOCK) == 0;
}

int socket_option(int fd, int name) noexcept {
  int value = -1;
  socklen_t size = sizeof value;
  system_call(SYS_getsockopt, fd, SOL_SOCKET, name, &value, &size);
  return value;
}

DescriptorWait::Next DescriptorWait::wait(TimePoint retry_at) noexcept {
  if (!inspected_) {
    if (may_skip_inspection()) return wait_uninspected();
    if (const Next next = inspect(); next != Next::retry) return next;
  }
  // A Unix datagram for a full queue: its sender counts as writable, and every attempt is an event.
  const bool is_blind = sends_datagrams_ && poll_now(fd_, direction_) != 0;
  if (is_blind) retry_at = back_off();
  const TimePoint until = std::min(deadline_, retry_at);
  const Pollable::Outcome outcome = is_blind ? sleep_through_events(until) : park(until);
  if (was_closed() || inode_of(fd_) != inode_) return failure(EBADF);
  if (outcome.error != 0) return Next::block;
  if (outcome.status == WaitStatus::cancelled) return failure(ECANCELED);
  if (outcome.status == WaitStatus::timed_out && deadline_ <= retry_at) return failure(EAGAIN);
  if (direction_ == Direction::read) note_pace();
  return Next::retry;
}

TimePoint DescriptorWait::back_off() noexcept {
  pause_ = std::min<Duration>(2 * pause_, 20ms);
  return Clock::now() + pause_;
}

bool DescriptorWait::may_skip_inspection() const noexcept {
  return direction_ == Direction::read && pollable_ != nullptr &&
         pollable_->hook_notes.pace.load(relaxed) != HookNotes::Pace::slow && is_in_fiber_code() &&
         FloatState::current().is_marked() &&  // Otherwise this may be a signal handler.
         simulation_count.load(relaxed) == 0 && !Worker::current()->scheduler.inherited();
}

DescriptorWait::Next DescriptorWait::wait_uninspected() noexcept {
  if (start_ == no_deadline) start_ = Clock::now();
  const Pollable::Outcome outcome = park(start_ + grace);
  if (was_closed()) return failure(EBADF);
  if (outcome.status != WaitStatus::woken || outcome.error != 0)
    pollable_->hook_notes.pace.store(HookNotes::Pace::slow, relaxed);
  return Next::retry;
}

DescriptorWait::Next DescriptorWait::inspect() noexcept {
  const long flags = system_call(SYS_fcntl, fd_, F_GETFL);
  if (flags < 0) return failure(EBADF);
  if ((flags & O_NONBLOCK) != 0) return failure(EAGAIN);
  if (!can_park_here()) return Next::block;
  if (is_refused("waiting on a descriptor")) return Next::fail;

  if (start_ == no_deadline) start_ = Clock::now();
  if (pollable_ == nullptr) pollable_ = &Pollable::of(fd_);
  inspected_ = true;
  inode_ = inode_of(fd_);
  sends_datagrams_ = direction_ == Direction::write && socket_option(fd_, SO_TYPE) == SOCK_DGRAM;
  deadline_ = socket_deadline(fd_, direction_, start_);
  return watch_afresh(*pollable_) == 0 ? Next::retry : Next::block;
}

void DescriptorWait::note_pace() noexcept {
  const bool times_out_early = deadline_ < start_ + grace;
  if (times_out_early || Clock::now() - start_ > grace / 2) return;
  const int protocol = socket_option(fd_, SO_PROTOCOL);
  if (protocol < 0) return;  // No socket.
  // Only on TCP does a short read show that nothing is left.
  pollable_->hook_notes.pace.store(
      protocol == IPPROTO_TCP ? HookNotes::Pace::brisk_stream : HookNotes::Pace::brisk, relaxed);
}

Pollable::Outcome DescriptorWait::park(TimePoint deadline) noexcept {
  if (was_closed()) return {WaitStatus::woken, 0};
  const Pin pin;
  const Pollable::Outcome outcome = pollable_->wait(direction_, epoch_, deadline);
  epoch_ = pollable_->epoch(direction_);
  return outcome;
}

bool DescriptorWait::was_closed() const noexcept {
  return pollable_->hook_notes.closings.load(acquire) != closings_;  // Pairs with note_closing().
}

}  // namespace ramie::detail::hooks
