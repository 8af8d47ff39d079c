// accept() and connect(), neither of which has a flag for not blocking.

#include <fcntl.h>
#include <sys/socket.h>

#include "runtime/os/syscall.hpp"
#include "src/hooks/transfer.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(accept);
RAMIE_NEXT(accept4);
RAMIE_NEXT(connect);

void link_connections() noexcept {}

namespace {

/// Listeners are often shared with other processes, so their mode must not change even for a moment.
int accept_with(int listener, std::invocable auto call) {
  if (!on_fiber()) return call();
  if (!is_blocking(listener) || socket_option(listener, SO_ACCEPTCONN) != 1) {
    share_thread();
    return call();
  }
  int accepted = -1;
  transfer(listener, Direction::read, any_amount, [&](std::size_t, Blocking blocking) {
    return call_if_ready(listener, Direction::read, blocking, [&]() -> ssize_t {
      accepted = call_sparing_neighbours(call);
      return accepted < 0 ? -1 : 1;
    });
  });
  return accepted;
}

/// Starts connecting, or asks how it is going. The mode is changed for the one system call, on a socket that
/// nobody else can be reading or writing yet.
int try_connect(int fd, const sockaddr* address, socklen_t size) {
  const long flags = system_call(SYS_fcntl, fd, F_GETFL);
  system_call(SYS_fcntl, fd, F_SETFL, flags | O_NONBLOCK);
  const int result = next_connect(fd, address, size);
  system_call(SYS_fcntl, fd, F_SETFL, flags);
  return result == 0 ? 0 : errno;
}

bool connect_may_wait(int fd) noexcept {
  const int type = socket_option(fd, SO_TYPE);
  return (type == SOCK_STREAM || type == SOCK_SEQPACKET) && is_blocking(fd);
}

int connect_on_fiber(int fd, const sockaddr* address, socklen_t size) {
  const int errno_before = errno;
  DescriptorWait waits(fd, Direction::write);
  const int first_error = try_connect(fd, address, size);
  for (int error = first_error; error != 0; error = try_connect(fd, address, size)) {
    // A Unix socket's listener with a full backlog, which gives no event when it has room again.
    const bool is_full = error == EAGAIN && address->sa_family == AF_UNIX;
    if (error != EINPROGRESS && error != EALREADY && !is_full) return fail(error);
    const DescriptorWait::Next next = waits.wait(is_full ? waits.back_off() : no_deadline);
    if (next == DescriptorWait::Next::block) {
      errno = errno_before;
      return next_connect(fd, address, size);
    }
    if (next == DescriptorWait::Next::fail) return errno == EAGAIN ? fail(first_error) : -1;
  }
  errno = errno_before;
  return 0;
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie::detail::hooks;

RAMIE_INTERPOSER int accept(int listener, sockaddr* peer, socklen_t* size) {
  return accept_with(listener, [=] { return next_accept(listener, peer, size); });
}

RAMIE_INTERPOSER int accept4(int listener, sockaddr* peer, socklen_t* size, int flags) {
  return accept_with(listener, [=] { return next_accept4(listener, peer, size, flags); });
}

RAMIE_INTERPOSER int connect(int fd, const sockaddr* address, socklen_t size) {
  if (!on_fiber()) return next_connect(fd, address, size);
  if (is_refused("connect()")) return -1;
  return connect_may_wait(fd) ? connect_on_fiber(fd, address, size) : next_connect(fd, address, size);
}
