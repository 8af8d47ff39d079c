#pragma once

// "host:port" as people type it, and the addresses that it stands for.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ramie/net/address.hpp>

namespace ramie::detail {

struct Endpoint {
  /// Part of the text that was parsed. It is empty, a number or a well-formed name.
  std::string_view host;
  /// The host, if it is a number.
  std::optional<net::Address> ip;
  std::uint16_t port = 0;
};

enum class PortIs : std::uint8_t { required, optional };

Result<Endpoint> parse_endpoint(std::string_view text, PortIs port);

/// Never none. No host means this machine.
Result<std::vector<net::Address>> addresses_of(const Endpoint& endpoint);

/// The one address to use where there is no trying several: the first in IPv4, which reaches the most peers.
Result<net::Address> preferred_address(const Endpoint& endpoint);

/// Asks the system's resolver, on a fiber of its own if the caller is one.
Result<std::vector<net::Address>> look_up(std::string name);

}  // namespace ramie::detail
