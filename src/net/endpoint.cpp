#include "src/net/endpoint.hpp"

#include <netdb.h>

#include <algorithm>
#include <charconv>

#include "src/net/socket_address.hpp"

namespace ramie::detail {
namespace {

constexpr auto npos = std::string_view::npos;

struct Parts {
  std::string_view host;
  std::string_view port;
};

std::string_view trim(std::string_view text) noexcept {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
bool is_letter(char c) noexcept { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_number(std::string_view text) noexcept {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

bool is_word(std::string_view text) noexcept {
  return std::ranges::all_of(text,
                             [](char c) { return is_digit(c) || is_letter(c) || c == '-' || c == '_'; });
}

/// Whether it is worth asking the resolver. A last label of digits is a mistyped IP address.
bool is_host_name(std::string_view name) noexcept {
  constexpr std::size_t longest_name = 253;
  constexpr std::size_t longest_label = 63;
  if (name.ends_with('.')) name.remove_suffix(1);
  if (name.size() > longest_name) return false;
  for (;;) {
    const std::string_view label = name.substr(0, name.find('.'));
    if (label.empty() || label.size() > longest_label || !is_word(label)) return false;
    if (label.size() == name.size()) return !is_number(label);
    name.remove_prefix(label.size() + 1);
  }
}

Result<Parts> split(std::string_view text, PortIs port) {
  if (text.find('/') != npos) return IoError::address_is_url;
  if (text.starts_with('[')) {
    const std::size_t close = text.find(']');
    if (close == npos) return IoError::bad_brackets;
    const std::string_view rest = trim(text.substr(close + 1));
    if (!rest.empty() && rest.front() != ':') return IoError::bad_brackets;
    const std::string_view host = trim(text.substr(1, close - 1));
    if (host.empty()) return IoError::bad_host;
    return Parts{host, rest.empty() ? rest : rest.substr(1)};
  }
  const std::size_t colon = text.find(':');
  if (colon == npos && port == PortIs::required && is_number(text)) return IoError::missing_colon;
  if (colon == npos) return Parts{text, {}};
  if (colon == text.rfind(':')) return Parts{text.substr(0, colon), text.substr(colon + 1)};
  if (port == PortIs::optional) return Parts{text, {}};
  return IoError::bad_brackets;
}

Result<std::uint16_t> look_up_service(std::string name) {
  for (char& c : name) c = is_letter(c) ? static_cast<char>(c | ' ') : c;
  // Small containers have no /etc/services.
  if (name == "http") return std::uint16_t{80};
  if (name == "https") return std::uint16_t{443};
  servent entry{};
  servent* found = nullptr;
  char scratch[1024];
  getservbyname_r(name.c_str(), nullptr, &entry, scratch, sizeof scratch, &found);
  if (found == nullptr) return IoError::unknown_service;
  return ntohs(static_cast<std::uint16_t>(found->s_port));
}

Result<std::uint16_t> parse_port(std::string_view text, PortIs port) {
  if (text.empty() && port == PortIs::required) return IoError::missing_port;
  if (text.empty()) return std::uint16_t{0};
  if (is_letter(text.front()) && is_word(text)) return look_up_service(std::string(text));
  std::uint16_t number = 0;
  if (!is_number(text) || std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
    return IoError::bad_port;
  }
  return number;
}

}  // namespace

Result<Endpoint> parse_endpoint(std::string_view text, PortIs port) {
  const Result<Parts> parts = split(trim(text), port);
  if (!parts) return parts.error();
  const Result<std::uint16_t> number = parse_port(trim(parts->port), port);
  if (!number) return number.error();
  const std::string_view host = trim(parts->host);
  const Endpoint endpoint{host, parse_ip(host), *number};
  if (!endpoint.ip && !host.empty() && !is_host_name(host)) return IoError::bad_host;
  return endpoint;
}

}  // namespace ramie::detail
