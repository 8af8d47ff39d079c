#include "src/net/socket_address.hpp"

#include <arpa/inet.h>
#include <net/if.h>

#include <charconv>
#include <cstring>
#include <string>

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
