#include "src/net/socket.hpp"

#include <algorithm>
#include <climits>

#include "src/io/operation.hpp"
#include "src/net/endpoint.hpp"

namespace ramie::detail {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

/// Linux reports through accept() what went wrong with a connection that was waiting for it.
bool concerns_one_connection(long result) noexcept {
  constexpr long errors[] = {ECONNABORTED, EPROTO, ENETDOWN, ENETUNREACH, EHOSTDOWN, EHOSTUNREACH, ENONET};
  return std::ranges::count(errors, -result) != 0;
}

}  // namespace

Result<DescriptorRef> open_socket(int family, int type) {
  const bool tcp = family != AF_UNIX && type == SOCK_STREAM;
  return Descriptor::open(system_call(SYS_socket, family, type | socket_flags, 0),
                          tcp ? Descriptor::Kind::tcp : Descriptor::Kind::socket);
}

Status set_socket_option(const DescriptorRef& socket, int level, int name, Bytes value) noexcept {
  return status_of(Use(socket).call_with(value, SYS_setsockopt, level, name, value.data(), value.size()));
}

Status set_socket_option(const DescriptorRef& socket, int level, int name, int value) noexcept {
  return set_socket_option(socket, level, name, Bytes(&value, sizeof value));
}

Result<int> get_socket_option(const DescriptorRef& socket, int level, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  const Result<std::size_t> result = Use(socket).call(SYS_getsockopt, level, name, &value, &size);
  if (!result) return result.error();
  return value;
}

Status set_socket_buffer(const DescriptorRef& socket, SocketBuffer which, std::size_t size) noexcept {
  return set_socket_option(socket, SOL_SOCKET, which == SocketBuffer::receive ? SO_RCVBUF : SO_SNDBUF,
                           static_cast<int>(std::min<std::size_t>(size, INT_MAX)));
}

net::Address local_address_of(const DescriptorRef& socket) noexcept {
  SocketAddress local;
  return Use(socket).call(SYS_getsockname, local.data(), &local.size) ? local.address() : net::Address();
}

Result<net::Address> address_to_bind(std::string_view text) {
  const Result<Endpoint> endpoint = parse_endpoint(text, PortIs::required);
  if (!endpoint) return endpoint.error();
  if (!endpoint->host.empty()) return preferred_address(*endpoint);
  const bool has_ipv6 = open_socket(AF_INET6, SOCK_DGRAM).has_value();
  return parse_ip(has_ipv6 ? "::" : "0.0.0.0").value_or(net::Address()).with_port(endpoint->port);
}

Result<void> bind_socket(const DescriptorRef& socket, const net::Address& address) noexcept {
  if (address.is_ipv6()) set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const SocketAddress local(address);
  return status_of(Use(socket).call(SYS_bind, local.data(), local.size));
}

Result<DescriptorRef> accept_socket(const DescriptorRef& listener, SocketAddress* peer) {
  const Descriptor::Kind kind = listener->kind();
  void* const address = peer != nullptr ? peer->data() : nullptr;
  socklen_t* const size = peer != nullptr ? &peer->size : nullptr;
  const Result<std::size_t> accepted = perform(listener, Direction::read, [&](int fd) {
    const long result = system_call(SYS_accept4, fd, address, size, socket_flags);
    return concerns_one_connection(result) ? -EINTR : result;
  });
  if (!accepted) return accepted.error();
  return Descriptor::open(static_cast<long>(*accepted), kind);
}

}  // namespace ramie::detail

namespace ramie::net {

Status Connection::shutdown_write() const noexcept {
  detail::publish_through_kernel();
  return detail::status_of(detail::Use(descriptor()).call(SYS_shutdown, SHUT_WR));
}

}  // namespace ramie::net
