#include <netdb.h>
#include <strings.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include <ramie/blocking.hpp>
#include <ramie/chan.hpp>
#include <ramie/runtime.hpp>

#include "src/io/os_error.hpp"
#include "src/net/endpoint.hpp"
#include "src/net/socket_address.hpp"

namespace ramie::detail {
namespace {

using Addresses = std::vector<net::Address>;

std::error_code lookup_error(int code, int system_error) noexcept {
  // With no descriptor to read /etc/hosts through, glibc may say that the name does not exist.
  if (system_error == EMFILE || system_error == ENFILE) return os_error(-system_error);
  if (code == EAI_SYSTEM && system_error != 0) return os_error(-system_error);
  if (code == EAI_MEMORY) return os_error(-ENOMEM);
  return code == EAI_NONAME || code == EAI_NODATA ? IoError::host_not_found : IoError::lookup_failed;
}

/// Blocks its thread.
Result<Addresses> ask_resolver(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  errno = 0;
  if (const int code = getaddrinfo(name.c_str(), nullptr, &hints, &first)) return lookup_error(code, errno);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);

  Addresses addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    SocketAddress found;
    std::memcpy(found.data(), entry->ai_addr, std::min(entry->ai_addrlen, found.size));
    if (std::ranges::count(addresses, found.address()) == 0) addresses.push_back(found.address());
  }
  return addresses;
}

bool is_this_machine(std::string_view host) noexcept {
  constexpr std::string_view localhost = "localhost";
  if (host.ends_with('.')) host.remove_suffix(1);
  return host.empty() ||
         (host.size() == localhost.size() && strncasecmp(host.data(), localhost.data(), host.size()) == 0);
}

}  // namespace

Result<Addresses> look_up(std::string name) {
  refuse_in_simulation("net::resolve");
  throw_if_cancelled();
  if (!on_fiber()) return ask_resolver(name);

  // getaddrinfo cannot be interrupted, so a cancelled caller leaves this fiber behind.
  constexpr std::size_t stack_size = 524'288;  // glibc's resolver keeps 64 KiB buffers on the stack.
  const Chan<Result<Addresses>> answer(1);
  const Result<void> started = try_go({.name = "resolve " + name, .stack_size = stack_size}, [answer, name] {
    Result<Addresses> addresses = blocking([&] { return ask_resolver(name); });
    static_cast<void>(answer.try_send(std::move(addresses)));
  });
  if (!started) return started.error();
  return answer.recv().value_or(IoError::lookup_failed);
}

Result<Addresses> addresses_of(const Endpoint& endpoint) {
  Result<Addresses> addresses = endpoint.ip ? Addresses{*endpoint.ip}
                                : is_this_machine(endpoint.host)
                                    ? Addresses{*parse_ip("127.0.0.1"), *parse_ip("::1")}
                                    : look_up(std::string(endpoint.host));
  if (!addresses) return addresses;
  for (net::Address& address : *addresses) address = address.with_port(endpoint.port);
  return addresses;
}

Result<net::Address> preferred_address(const Endpoint& endpoint) {
  const Result<Addresses> addresses = addresses_of(endpoint);
  if (!addresses) return addresses.error();
  const auto ipv4 = std::ranges::find_if(*addresses, &net::Address::is_ipv4);
  return ipv4 != addresses->end() ? *ipv4 : addresses->front();
}

}  // namespace ramie::detail

namespace ramie::net {

Result<std::vector<Address>> resolve(std::string_view host) {
  const Result<detail::Endpoint> endpoint = detail::parse_endpoint(host, detail::PortIs::optional);
  if (!endpoint) return endpoint.error();
  if (endpoint->host.empty()) return IoError::bad_host;
  return detail::addresses_of(*endpoint);
}

}  // namespace ramie::net
