#include "src/io/transfer.hpp"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace ramie::detail {
namespace {

/// Makes a system call with the SIGPIPE that it may raise on this thread held back and then discarded.
/// `may_have_raised` says which results to suspect.
long without_sigpipe(auto call, auto may_have_raised) noexcept {
  const std::uint64_t sigpipe = std::uint64_t{1} << (SIGPIPE - 1);
  std::uint64_t before = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &sigpipe, &before, sizeof sigpipe);
  const long result = call();
  if (may_have_raised(result)) {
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
  const auto write = [&] { return system_call(SYS_writev, descriptor.fd(), parts.data(), parts.size()); };
  if (descriptor.kind() != Descriptor::Kind::pipe) return write();
  return without_sigpipe(write, [](long result) { return result == -EPIPE; });
}

long splice_to_pipe(int socket, int pipe, std::size_t count) noexcept {
  return system_call(SYS_splice, socket, nullptr, pipe, nullptr, count, SPLICE_F_NONBLOCK);
}

long splice_to_socket(int pipe, int socket, std::size_t count) noexcept {
  // It sends piece by piece, so the signal may come with a short count too.
  return without_sigpipe(
      [&] { return system_call(SYS_splice, pipe, nullptr, socket, nullptr, count, SPLICE_F_NONBLOCK); },
      [&](long result) { return result != -EAGAIN && result != static_cast<long>(count); });
}

}  // namespace ramie::detail
