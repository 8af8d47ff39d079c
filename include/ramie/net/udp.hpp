#pragma once

#include <cstddef>
#include <string_view>

#include <ramie/net/address.hpp>
#include <ramie/net/socket.hpp>

namespace ramie::net {

/// What `recv_from` put in its buffer.
struct Datagram {
  std::size_t size = 0;
  Address from;
  /// The datagram was longer than the buffer, and the rest is gone.
  bool truncated = false;
};

/// A UDP socket. Sending and receiving throw `Cancelled` in a cancelled fiber.
class UdpSocket : public Socket<IoHandle> {
 public:
  using Socket::Socket;

  /// A socket that receives on "host:port", which is read as by `listen`.
  static Result<UdpSocket> bind(std::string_view address);
  /// A socket that exchanges datagrams with "host:port" alone, through `send` and `recv`.
  static Result<UdpSocket> connect(std::string_view address);

  /// Waits for one datagram, which may be empty.
  Result<Datagram> recv_from(Buffer buffer) const;
  /// The same, giving only the size.
  Result<std::size_t> recv(Buffer buffer) const;

  /// Sends one datagram and gives its size.
  Result<std::size_t> send_to(Bytes data, const Address& to) const;
  /// The same, to "host:port", which it resolves each time.
  Result<std::size_t> send_to(Bytes data, std::string_view to) const;
  /// The same, to the address given to `connect`.
  Result<std::size_t> send(Bytes data) const;

  /// Another handle to this socket.
  [[nodiscard]] UdpSocket share() const noexcept { return UdpSocket(descriptor().share()); }

  /// The default `Address` once closed.
  [[nodiscard]] Address local_address() const noexcept;

  /// Whether it may send to a broadcast address.
  Status set_broadcast(bool on) const noexcept;
};

}  // namespace ramie::net
