// The read and write families. A descriptor is first taken for a socket, which costs a socket nothing.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <asm/termbits.h>

#include <algorithm>
#include <climits>

#include "runtime/os/syscall.hpp"
#include "src/hooks/transfer.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(read);
RAMIE_NEXT(readv);
RAMIE_NEXT(preadv2);
RAMIE_NEXT(write);
RAMIE_NEXT(writev);
RAMIE_NEXT(pwritev2);

void link_read_write() noexcept {}

namespace {

using Pieces = std::span<const iovec>;

constexpr off_t current_position = -1;

/// A read or a write on what is no socket.
struct FileCall {
  [[nodiscard]] bool reads() const noexcept { return direction == Direction::read; }

  [[nodiscard]] ssize_t make(Pieces some) const {
    if (some.size() != 1)
      return (reads() ? next_readv : next_writev)(fd, some.data(), static_cast<int>(some.size()));
    return reads() ? next_read(fd, some[0].iov_base, some[0].iov_len)
                   : next_write(fd, some[0].iov_base, some[0].iov_len);
  }

  [[nodiscard]] ssize_t make_without_waiting(Pieces some) const {
    return (reads() ? next_preadv2 : next_pwritev2)(fd, some.data(), static_cast<int>(some.size()),
                                                    current_position, RWF_NOWAIT);
  }

  ssize_t repeat(auto attempt) const {
    return transfer(
        fd, direction, [&](std::size_t done) { return reads() || done >= total_size(pieces); },
        [&](std::size_t done, Blocking blocking) {
          iovec scratch{};
          return attempt(remainder(pieces, done, scratch), blocking);
        });
  }

  int fd;
  Direction direction;
  Pieces pieces;
};

/// Whether the call returns in its own time, whatever poll() says: for its mode, or a terminal's settings.
bool never_waits_for_readiness(const FileCall& call) noexcept {
  const long flags = system_call(SYS_fcntl, call.fd, F_GETFL);
  if ((flags & O_NONBLOCK) != 0 || (flags & O_ACCMODE) == (call.reads() ? O_WRONLY : O_RDONLY)) return true;
  termios terminal{};
  return call.reads() && system_call(SYS_ioctl, call.fd, TCGETS, &terminal) == 0 &&
         (terminal.c_lflag & ICANON) == 0 && terminal.c_cc[VMIN] == 0;
}

/// Whether a pipe is empty and has no writer. poll() does not say so of a FIFO that has had none since it was
/// opened; tee() does, and takes nothing out.
bool is_at_end(int fd) noexcept {
  int scratch[2] = {-1, -1};
  if (poll_now(fd, Direction::read) != 0 || system_call(SYS_pipe2, scratch, O_CLOEXEC) < 0) return false;
  const long count = system_call(SYS_tee, fd, scratch[1], 1, SPLICE_F_NONBLOCK);
  for (const int end : scratch) system_call(SYS_close, end);
  return count == 0;
}

/// Terminals, eventfds and the like, and pipes that do not take RWF_NOWAIT.
ssize_t transfer_when_ready(const FileCall& call, mode_t type) {
  if (never_waits_for_readiness(call)) {
    share_thread();
    return call.make(call.pieces);
  }
  if (call.reads() && S_ISFIFO(type) && is_at_end(call.fd)) return 0;
  return call.repeat([&](Pieces rest, Blocking blocking) {
    constexpr std::size_t terminal_room = 256;  // What a terminal that is ready to be written has, at least.
    const std::size_t size = total_size(rest);
    const bool fits = !call.reads() && !S_ISFIFO(type) && size <= terminal_room;
    iovec part{};
    if (!call.reads() && S_ISFIFO(type) && size > PIPE_BUF && blocking == Blocking::no) {
      part = *std::find_if(rest.begin(), rest.end(), [](const iovec& piece) { return piece.iov_len != 0; });
      part.iov_len = std::min<std::size_t>(part.iov_len, PIPE_BUF);  // All that readiness promises.
      rest = {&part, 1};
    }
    const auto make = [&] { return call.make(rest); };
    return call_if_ready(call.fd, call.direction, blocking,
                         [&] { return fits ? make() : call_sparing_neighbours(make); });
  });
}

ssize_t transfer_on_file(const FileCall& call) {
  struct stat status{};
  const bool is_open = system_call(SYS_fstat, call.fd, &status) == 0;
  const mode_t type = status.st_mode;
  if (!is_open || S_ISREG(type) || S_ISDIR(type) || S_ISBLK(type)) return call.make(call.pieces);

  // The sanitizers do not see preadv2() and pwritev2(), and would miss what a pipe synchronises.
  if (S_ISFIFO(type) && !sanitizer::active()) {
    const int errno_before = errno;
    const ssize_t result = call.repeat([&](Pieces rest, Blocking blocking) {
      return blocking == Blocking::yes ? call.make(rest) : call.make_without_waiting(rest);
    });
    if (result >= 0 || errno != EOPNOTSUPP) return result;
    errno = errno_before;
  }
  return transfer_when_ready(call, type);
}

ssize_t transfer_on_any(const FileCall& call, std::invocable auto socket_call) {
  const int errno_before = errno;
  const ssize_t result = socket_call();
  if (result >= 0 || errno != ENOTSOCK) return result;
  errno = errno_before;
  return transfer_on_file(call);
}

[[gnu::noinline]] ssize_t read_on_fiber(int fd, void* buffer, std::size_t size) {
  const iovec piece{buffer, size};
  return transfer_on_any({fd, Direction::read, {&piece, 1}},
                         [=] { return receive(fd, buffer, size, 0, nullptr, nullptr); });
}

[[gnu::noinline]] ssize_t write_on_fiber(int fd, const void* data, std::size_t size) {
  const iovec piece{const_cast<void*>(data), size};
  return transfer_on_any({fd, Direction::write, {&piece, 1}},
                         [=] { return transmit(fd, data, size, 0, nullptr, 0); });
}

[[gnu::noinline]] ssize_t transfer_pieces(int fd, Direction direction, const iovec* first, int count) {
  const Pieces pieces(first, static_cast<std::size_t>(count));
  msghdr message = message_of(pieces);
  return transfer_on_any({fd, direction, pieces}, [&] {
    return direction == Direction::read ? receive(fd, &message, 0) : transmit(fd, &message, 0);
  });
}

/// Otherwise libc answers at once.
bool may_wait(const iovec* pieces, int count) noexcept {
  return on_fiber() && pieces != nullptr && count > 0 && count <= IOV_MAX &&
         total_size({pieces, static_cast<std::size_t>(count)}) != 0;
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie::detail;
using namespace ramie::detail::hooks;

RAMIE_INTERPOSER ssize_t read(int fd, void* buffer, size_t size) {
  return on_fiber() && size != 0 ? read_on_fiber(fd, buffer, size) : next_read(fd, buffer, size);
}

RAMIE_INTERPOSER ssize_t write(int fd, const void* data, size_t size) {
  return on_fiber() && size != 0 ? write_on_fiber(fd, data, size) : next_write(fd, data, size);
}

RAMIE_INTERPOSER ssize_t readv(int fd, const iovec* pieces, int count) {
  return may_wait(pieces, count) ? transfer_pieces(fd, Direction::read, pieces, count)
                                 : next_readv(fd, pieces, count);
}

RAMIE_INTERPOSER ssize_t writev(int fd, const iovec* pieces, int count) {
  return may_wait(pieces, count) ? transfer_pieces(fd, Direction::write, pieces, count)
                                 : next_writev(fd, pieces, count);
}

// With a position these work only on files, which never wait for readiness; nor do pread() and pwrite().

RAMIE_INTERPOSER ssize_t preadv2(int fd, const iovec* pieces, int count, off_t position, int flags) {
  const bool is_plain_read = position == current_position && flags == 0;
  return is_plain_read ? readv(fd, pieces, count) : next_preadv2(fd, pieces, count, position, flags);
}

RAMIE_INTERPOSER ssize_t pwritev2(int fd, const iovec* pieces, int count, off_t position, int flags) {
  const bool is_plain_write = position == current_position && flags == 0;
  return is_plain_write ? writev(fd, pieces, count) : next_pwritev2(fd, pieces, count, position, flags);
}

RAMIE_INTERPOSER ssize_t preadv64v2(int fd, const iovec* pieces, int count, off64_t position, int flags) {
  return preadv2(fd, pieces, count, position, flags);
}

RAMIE_INTERPOSER ssize_t pwritev64v2(int fd, const iovec* pieces, int count, off64_t position, int flags) {
  return pwritev2(fd, pieces, count, position, flags);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
RAMIE_INTERPOSER ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room) {
  if (size > room) __chk_fail();
  return read(fd, buffer, size);
}
