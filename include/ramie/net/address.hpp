#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <ramie/io/io_error.hpp>
#include <ramie/result.hpp>

namespace ramie::detail {
class SocketAddress;
}

namespace ramie::net {

/// An IPv4 or IPv6 address with a port. The default is "0.0.0.0:0".
class Address {
 public:
  /// Reads "127.0.0.1:80" or "[::1]:80". A name is `IoError::bad_host`: `resolve` looks those up.
  static Result<Address> parse(std::string_view text);

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }
  [[nodiscard]] bool is_ipv4() const noexcept { return !ipv6_; }
  [[nodiscard]] bool is_ipv6() const noexcept { return ipv6_; }
  [[nodiscard]] bool is_loopback() const noexcept;
  /// Whether it is "0.0.0.0" or "::", which stand for every interface.
  [[nodiscard]] bool is_unspecified() const noexcept;

  [[nodiscard]] Address with_port(std::uint16_t port) const noexcept {
    Address changed = *this;
    changed.port_ = port;
    return changed;
  }

  /// "127.0.0.1" or "::1".
  [[nodiscard]] std::string host() const;
  /// "127.0.0.1:80" or "[::1]:80", which `dial` and `listen` accept.
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const Address&, const Address&) = default;

 private:
  friend class detail::SocketAddress;

  bool ipv6_ = false;
  /// In network order. IPv4 takes the first four.
  std::uint8_t bytes_[16] = {};
  std::uint16_t port_ = 0;
  /// The interface of a link-local IPv6 address.
  std::uint32_t zone_ = 0;
};

/// The addresses of "host", with port 0, or of "host:port"; never none. A name goes to the system's resolver,
/// while other fibers run; a number or "localhost" needs no lookup. A cancelled fiber throws `Cancelled` at
/// once and leaves the lookup to finish by itself.
Result<std::vector<Address>> resolve(std::string_view host);

}  // namespace ramie::net
