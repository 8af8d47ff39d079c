#pragma once

// The system calls that move a stream's bytes, by kind of descriptor. None blocks, a file's aside, or raises
// SIGPIPE. Each gives a count or a negated errno.

#include <sys/socket.h>
#include <sys/uio.h>

#include <span>

#include "runtime/os/touch.hpp"
#include "src/io/descriptor.hpp"

namespace ramie::detail {

/// 0 if a call in `direction` would not block, and otherwise -EAGAIN.
long poll_once(int fd, Direction direction) noexcept;

long read_other(const Descriptor& descriptor, Buffer buffer) noexcept;
long write_other(const Descriptor& descriptor, std::span<const iovec> parts) noexcept;

long splice_to_pipe(int socket, int pipe, std::size_t count) noexcept;
long splice_to_socket(int pipe, int socket, std::size_t count) noexcept;

inline bool is_socket(const Descriptor& descriptor) noexcept {
  return descriptor.kind() == Descriptor::Kind::tcp || descriptor.kind() == Descriptor::Kind::socket;
}

// recv and send skip the layers of the file system that read and write go through.

inline long read_once(const Descriptor& descriptor, Buffer buffer) noexcept {
  touch_for_kernel(buffer.data(), buffer.size());
  if (!is_socket(descriptor)) return read_other(descriptor, buffer);
  return system_call(SYS_recvfrom, descriptor.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
}

inline long write_once(const Descriptor& descriptor, std::span<iovec> parts) noexcept {
  for (const iovec& part : parts) touch_for_kernel(part.iov_base, part.iov_len);
  if (!is_socket(descriptor)) return write_other(descriptor, parts);
  constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  if (parts.size() == 1) {
    return system_call(SYS_sendto, descriptor.fd(), parts[0].iov_base, parts[0].iov_len, flags);
  }
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  return system_call(SYS_sendmsg, descriptor.fd(), &message, flags);
}

}  // namespace ramie::detail
