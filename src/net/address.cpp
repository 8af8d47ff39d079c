#include <ramie/net/address.hpp>

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "src/net/endpoint.hpp"
#include "src/net/socket_address.hpp"

namespace ramie::detail {
namespace {

/// An interface's number, from that or from its name; 0 if there is none.
std::uint32_t parse_zone(std::string_view text) {
  std::uint32_t zone = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, zone).ptr == end) return zone;
  return if_nametoindex(std::string(text).c_str());
}

}  // namespace

SocketAddress::SocketAddress(const net::Address& address) noexcept {
  if (address.ipv6_) {
    storage_ = {.sin6_family = AF_INET6, .sin6_port = htons(address.port_), .sin6_scope_id = address.zone_};
    std::memcpy(&storage_.sin6_addr, address.bytes_, sizeof storage_.sin6_addr);
  } else {
    sockaddr_in ipv4{.sin_family = AF_INET, .sin_port = htons(address.port_)};
    std::memcpy(&ipv4.sin_addr, address.bytes_, sizeof ipv4.sin_addr);
    size = sizeof ipv4;
    std::memcpy(&storage_, &ipv4, size);
  }
}

net::Address SocketAddress::address() const noexcept {
  net::Address address;
  address.port_ = ntohs(storage_.sin6_port);  // At the same place in both families.
  if (family() != AF_INET6) {
    sockaddr_in ipv4{};
    std::memcpy(&ipv4, &storage_, sizeof ipv4);
    std::memcpy(address.bytes_, &ipv4.sin_addr, sizeof ipv4.sin_addr);
  } else if (IN6_IS_ADDR_V4MAPPED(&storage_.sin6_addr)) {
    std::memcpy(address.bytes_, &storage_.sin6_addr.s6_addr[12], sizeof(in_addr));
  } else {
    address.ipv6_ = true;
    address.zone_ = storage_.sin6_scope_id;
    std::memcpy(address.bytes_, &storage_.sin6_addr, sizeof address.bytes_);
  }
  return address;
}

std::optional<net::Address> parse_ip(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  SocketAddress parsed;
  if (text.find(':') == std::string_view::npos) {
    sockaddr_in ipv4{.sin_family = AF_INET};
    if (inet_pton(AF_INET, std::string(text).c_str(), &ipv4.sin_addr) != 1) return std::nullopt;
    std::memcpy(parsed.data(), &ipv4, sizeof ipv4);
    return parsed.address();
  }
  const std::size_t percent = text.find('%');
  sockaddr_in6 ipv6{.sin6_family = AF_INET6};
  if (inet_pton(AF_INET6, std::string(text.substr(0, percent)).c_str(), &ipv6.sin6_addr) != 1) {
    return std::nullopt;
  }
  if (percent != std::string_view::npos) {
    ipv6.sin6_scope_id = parse_zone(text.substr(percent + 1));
    if (ipv6.sin6_scope_id == 0) return std::nullopt;
  }
  std::memcpy(parsed.data(), &ipv6, sizeof ipv6);
  return parsed.address();
}

}  // namespace ramie::detail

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
