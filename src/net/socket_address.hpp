#pragma once

// Between net::Address and the kernel's form of it.

#include <netinet/in.h>
#include <sys/socket.h>

#include <optional>
#include <string_view>

#include <ramie/net/address.hpp>

namespace ramie::detail {

class SocketAddress {
 public:
  /// Room for the kernel to fill in.
  SocketAddress() = default;
  explicit SocketAddress(const net::Address& address) noexcept;

  /// An IPv4 address that an IPv6 socket reports as "::ffff:a.b.c.d" comes back as IPv4.
  [[nodiscard]] net::Address address() const noexcept;

  [[nodiscard]] int family() const noexcept { return storage_.sin6_family; }
  [[nodiscard]] void* data() noexcept { return &storage_; }
  [[nodiscard]] const void* data() const noexcept { return &storage_; }

  socklen_t size = sizeof(sockaddr_in6);

 private:
  sockaddr_in6 storage_{};
};

/// "127.0.0.1", "::1" or "fe80::1%eth0", with port 0.
std::optional<net::Address> parse_ip(std::string_view text);

}  // namespace ramie::detail
