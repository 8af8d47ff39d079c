#include <ramie/net/address.hpp>

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "src/net/endpoint.hpp"

namespace ramie::net {

Result<Address> Address::parse(std::string_view text) {
  const Result<detail::Endpoint> endpoint = detail::parse_endpoint(text, detail::PortIs::required);
  if (!endpoint) return endpoint.error();
  if (!endpoint->ip) return IoError::bad_host;
  return endpoint->ip->with_port(endpoint->port);
}

bool Address::is_loopback() const noexcept {
  return ipv6_ ? std::memcmp(bytes_, &in6addr_loopback, sizeof bytes_) == 0 : bytes_[0] == IN_LOOPBACKNET;
}

bool Address::is_unspecified() const noexcept {
  return std::ranges::all_of(bytes_, [](std::uint8_t byte) { return byte == 0; });
}

std::string Address::host() const {
  char text[INET6_ADDRSTRLEN] = {};
  inet_ntop(ipv6_ ? AF_INET6 : AF_INET, bytes_, text, sizeof text);
  return zone_ == 0 ? text : text + ('%' + std::to_string(zone_));
}

std::string Address::to_string() const {
  return (ipv6_ ? '[' + host() + ']' : host()) + ':' + std::to_string(port_);
}

}  // namespace ramie::net
