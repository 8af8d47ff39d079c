#include "src/io/transfer.hpp"

#include <poll.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace ramie::detail {
namespace {

/// The same write, with the SIGPIPE that it may raise on this thread held back and then discarded.
long write_to_pipe(int fd, std::span<const iovec> parts) noexcept {
  const std::uint64_t sigpipe = std::uint64_t{1} << (SIGPIPE - 1);
  std::uint64_t before = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &sigpipe, &before, sizeof sigpipe);
  const long result = system_call(SYS_writev, fd, parts.data(), parts.size());
  if (result == -EPIPE) {
    const timespec no_wait{};
    system_call(SYS_rt_sigtimedwait, &sigpipe, nullptr, &no_wait, sizeof sigpipe);
  }
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof before);
  return result;
}

bool could_block(const Descriptor& descriptor) noexcept {
  return descriptor.mode() == Descriptor::Mode::blocking && descriptor.kind() != Descriptor::Kind::file;
}

}  // namespace

long poll_once(int fd, Direction direction) noexcept {
  pollfd wanted{.fd = fd, .events = direction == Direction::read ? short{POLLIN} : short{POLLOUT}};
  const long ready = system_call(SYS_poll, &wanted, 1, 0);
  return ready == 0 ? -EAGAIN : std::min(ready, 0L);
}

long read_other(const Descriptor& descriptor, Buffer buffer) noexcept {
  if (could_block(descriptor)) {
    if (const long ready = poll_once(descriptor.fd(), Direction::read); ready < 0) return ready;
  }
  return system_call(SYS_read, descriptor.fd(), buffer.data(), buffer.size());
}

long write_other(const Descriptor& descriptor, std::span<const iovec> parts) noexcept {
  iovec fitting = parts.front();
  if (could_block(descriptor)) {
    if (const long ready = poll_once(descriptor.fd(), Direction::write); ready < 0) return ready;
    fitting.iov_len = std::min<std::size_t>(fitting.iov_len, PIPE_BUF);  // All that being writable promises.
    parts = {&fitting, 1};
  }
  if (descriptor.kind() == Descriptor::Kind::pipe) return write_to_pipe(descriptor.fd(), parts);
  return system_call(SYS_writev, descriptor.fd(), parts.data(), parts.size());
}

}  // namespace ramie::detail
