// The send and recv families.

#include <sys/socket.h>

#include <algorithm>

#include "src/hooks/transfer.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(recv);
RAMIE_NEXT(recvfrom);
RAMIE_NEXT(recvmsg);
RAMIE_NEXT(recvmmsg);
RAMIE_NEXT(send);
RAMIE_NEXT(sendto);
RAMIE_NEXT(sendmsg);
RAMIE_NEXT(sendmmsg);

void link_send_recv() noexcept {}

namespace {

constexpr int never_waits_to_receive = MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE;

int with(int flags, Blocking blocking) noexcept {
  return blocking == Blocking::no ? flags | MSG_DONTWAIT : flags;
}

/// A blocking send that has moved some bytes gives their number, and raises no signal.
int flags_after(std::size_t done, int flags) noexcept { return done != 0 ? flags | MSG_NOSIGNAL : flags; }

bool waits_for_all(int fd, int flags) noexcept {
  return (flags & MSG_WAITALL) != 0 && socket_option(fd, SO_TYPE) == SOCK_STREAM;
}

/// The caller may be spinning on a descriptor that a neighbour is to make ready.
auto without_waiting(std::integral auto result) noexcept {
  share_thread();
  return result;
}

}  // namespace

ssize_t receive(int fd, void* buffer, std::size_t size, int flags, sockaddr* from, socklen_t* from_size) {
  const auto call = [=](std::size_t done, Blocking blocking) {
    void* rest = static_cast<std::byte*>(buffer) + done;
    return from == nullptr ? next_recv(fd, rest, size - done, with(flags, blocking))
                           : next_recvfrom(fd, rest, size - done, with(flags, blocking), from, from_size);
  };
  if ((flags & never_waits_to_receive) != 0) return without_waiting(call(0, Blocking::yes));
  if (waits_for_all(fd, flags)) {
    if ((flags & MSG_PEEK) != 0) return call_aside([&] { return call(0, Blocking::yes); });
    return transfer(fd, Direction::read, [=](std::size_t done) { return done >= size; }, call);
  }

  DescriptorWait waits(fd, Direction::read);
  bool skip = waits.is_drained();
  return transfer(fd, Direction::read, waits, any_amount, [&](std::size_t, Blocking blocking) {
    const ssize_t count = std::exchange(skip, false) ? fail(EAGAIN) : call(0, blocking);
    if (count > 0 && static_cast<std::size_t>(count) < size && flags == 0) waits.note_drained();
    return count;
  });
}

ssize_t receive(int fd, msghdr* message, int flags) {
  const auto whole_call = [=] { return next_recvmsg(fd, message, flags); };
  if ((flags & never_waits_to_receive) != 0) return without_waiting(whole_call());
  const bool wants_all = waits_for_all(fd, flags);
  // Neither a peek nor control data can be put together from several calls.
  if (wants_all && ((flags & MSG_PEEK) != 0 || message->msg_controllen != 0)) return call_aside(whole_call);

  const auto pieces = [=] { return std::span<const iovec>(message->msg_iov, message->msg_iovlen); };
  return transfer(
      fd, Direction::read, [&](std::size_t done) { return !wants_all || done >= total_size(pieces()); },
      [&](std::size_t done, Blocking blocking) {
        if (done == 0) return next_recvmsg(fd, message, with(flags, blocking));
        iovec scratch{};
        msghdr rest = message_of(remainder(pieces(), done, scratch));
        return next_recvmsg(fd, &rest, with(flags, blocking));
      });
}

ssize_t transmit(int fd, const void* data, std::size_t size, int flags, const sockaddr* to,
                 socklen_t to_size) {
  const auto call = [=](std::size_t done, Blocking blocking) {
    const void* rest = static_cast<const std::byte*>(data) + done;
    const int now = with(flags_after(done, flags), blocking);
    return to == nullptr ? next_send(fd, rest, size - done, now)
                         : next_sendto(fd, rest, size - done, now, to, to_size);
  };
  if ((flags & MSG_DONTWAIT) != 0) return without_waiting(call(0, Blocking::yes));
  if ((flags & MSG_FASTOPEN) != 0) return call_aside([&] { return call(0, Blocking::yes); });
  return transfer(fd, Direction::write, [=](std::size_t done) { return done >= size; }, call);
}

ssize_t transmit(int fd, const msghdr* message, int flags) {
  const auto whole_call = [=] { return next_sendmsg(fd, message, flags); };
  if ((flags & MSG_DONTWAIT) != 0) return without_waiting(whole_call());
  if ((flags & MSG_FASTOPEN) != 0) return call_aside(whole_call);

  const auto pieces = [=] { return std::span<const iovec>(message->msg_iov, message->msg_iovlen); };
  return transfer(
      fd, Direction::write, [&](std::size_t done) { return done >= total_size(pieces()); },
      [&](std::size_t done, Blocking blocking) {
        if (done == 0) return next_sendmsg(fd, message, with(flags, blocking));
        iovec scratch{};
        const msghdr rest = message_of(remainder(pieces(), done, scratch));  // The control data has gone.
        return next_sendmsg(fd, &rest, with(flags_after(done, flags), blocking));
      });
}

}  // namespace ramie::detail::hooks

using namespace ramie::detail;
using namespace ramie::detail::hooks;

RAMIE_INTERPOSER ssize_t recv(int fd, void* buffer, size_t size, int flags) {
  return on_fiber() ? receive(fd, buffer, size, flags, nullptr, nullptr) : next_recv(fd, buffer, size, flags);
}

RAMIE_INTERPOSER ssize_t recvfrom(int fd, void* buffer, size_t size, int flags, sockaddr* from,
                                  socklen_t* from_size) {
  return on_fiber() ? receive(fd, buffer, size, flags, from, from_size)
                    : next_recvfrom(fd, buffer, size, flags, from, from_size);
}

RAMIE_INTERPOSER ssize_t recvmsg(int fd, msghdr* message, int flags) {
  return on_fiber() ? receive(fd, message, flags) : next_recvmsg(fd, message, flags);
}

RAMIE_INTERPOSER int recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags, timespec* timeout) {
  const auto whole_call = [=] { return next_recvmmsg(fd, messages, count, flags, timeout); };
  if (!on_fiber()) return whole_call();
  if ((flags & never_waits_to_receive) != 0) return without_waiting(whole_call());
  if (timeout != nullptr || (flags & MSG_WAITALL) != 0) return call_aside(whole_call);
  return static_cast<int>(transfer(
      fd, Direction::read, [=](size_t done) { return (flags & MSG_WAITFORONE) != 0 || done >= count; },
      [=](size_t done, Blocking blocking) {
        return next_recvmmsg(fd, messages + done, count - done, with(flags, blocking), nullptr);
      }));
}

RAMIE_INTERPOSER ssize_t send(int fd, const void* data, size_t size, int flags) {
  return on_fiber() ? transmit(fd, data, size, flags, nullptr, 0) : next_send(fd, data, size, flags);
}

RAMIE_INTERPOSER ssize_t sendto(int fd, const void* data, size_t size, int flags, const sockaddr* to,
                                socklen_t to_size) {
  return on_fiber() ? transmit(fd, data, size, flags, to, to_size)
                    : next_sendto(fd, data, size, flags, to, to_size);
}

RAMIE_INTERPOSER ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  return on_fiber() ? transmit(fd, message, flags) : next_sendmsg(fd, message, flags);
}

RAMIE_INTERPOSER int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  const auto whole_call = [=] { return next_sendmmsg(fd, messages, count, flags); };
  if (!on_fiber()) return whole_call();
  if ((flags & MSG_DONTWAIT) != 0) return without_waiting(whole_call());
  // On a stream an attempt could stop inside a message, and the count has no way to say so.
  if (socket_option(fd, SO_TYPE) == SOCK_STREAM) return call_aside(whole_call);
  return static_cast<int>(transfer(
      fd, Direction::write, [=](size_t done) { return done >= std::min<size_t>(count, UIO_MAXIOV); },
      [=](size_t done, Blocking blocking) {
        return next_sendmmsg(fd, messages + done, count - done, with(flags, blocking));
      }));
}

// NOLINTBEGIN(bugprone-reserved-identifier)
RAMIE_INTERPOSER ssize_t __recv_chk(int fd, void* buffer, size_t size, size_t room, int flags) {
  if (size > room) __chk_fail();
  return recv(fd, buffer, size, flags);
}

RAMIE_INTERPOSER ssize_t __recvfrom_chk(int fd, void* buffer, size_t size, size_t room, int flags,
                                        sockaddr* from, socklen_t* from_size) {
  if (size > room) __chk_fail();
  return recvfrom(fd, buffer, size, flags, from, from_size);
}
// NOLINTEND(bugprone-reserved-identifier)
