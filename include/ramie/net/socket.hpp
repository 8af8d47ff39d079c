#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <ramie/io/stream.hpp>

namespace ramie::detail {

enum class SocketBuffer : std::uint8_t { receive, send };

Status set_socket_option(const DescriptorRef& socket, int level, int name, Bytes value) noexcept;
Result<int> get_socket_option(const DescriptorRef& socket, int level, int name) noexcept;
Status set_socket_buffer(const DescriptorRef& socket, SocketBuffer which, std::size_t size) noexcept;

}  // namespace ramie::detail

namespace ramie::net {

/// The options that every socket has. None of these calls waits or is a cancellation point.
template <std::derived_from<IoHandle> Handle>
class Socket : public Handle {
 public:
  using Handle::Handle;

  /// The size of the kernel's buffer in one direction, which the system caps.
  Status set_receive_buffer(std::size_t size) const noexcept {
    return detail::set_socket_buffer(this->descriptor(), detail::SocketBuffer::receive, size);
  }
  Status set_send_buffer(std::size_t size) const noexcept {
    return detail::set_socket_buffer(this->descriptor(), detail::SocketBuffer::send, size);
  }

  /// `setsockopt`, for an option that is an `int` or a structure.
  Status set_option(int level, int name, int value) const noexcept {
    return detail::set_socket_option(this->descriptor(), level, name, {&value, sizeof value});
  }
  template <class Value>
    requires std::is_class_v<Value> && std::is_trivially_copyable_v<Value>
  Status set_option(int level, int name, const Value& value) const noexcept {
    return detail::set_socket_option(this->descriptor(), level, name, {&value, sizeof value});
  }

  /// `getsockopt`, for an option that is an `int`.
  Result<int> option(int level, int name) const noexcept {
    return detail::get_socket_option(this->descriptor(), level, name);
  }
};

/// What TCP and Unix connections share.
class Connection : public Socket<Stream> {
 public:
  using Socket::Socket;

  /// Ends the peer's stream after the bytes already written; reading goes on. Not a cancellation point.
  Status shutdown_write() const noexcept;
};

}  // namespace ramie::net
