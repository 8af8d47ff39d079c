#include <ramie/net/tcp.hpp>

#include <netinet/tcp.h>

#include <algorithm>
#include <chrono>
#include <climits>

#include "src/net/socket.hpp"

namespace ramie::net {

using detail::DescriptorRef;
using detail::set_socket_option;

namespace {

// With the system's nine probes, a server is rid of a peer that vanished within three minutes.
constexpr std::chrono::seconds server_keep_alive{15};

Status keep_alive(const DescriptorRef& socket, Timeout period) noexcept {
  constexpr std::int64_t longest = 32'767;  // The kernel's limit.
  const std::int64_t whole = std::chrono::duration_cast<std::chrono::seconds>(period.length()).count();
  const auto seconds = static_cast<int>(std::clamp<std::int64_t>(whole, 1, longest));
  Status status = set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
  if (status) status = set_socket_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
  if (status) status = set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  return status;
}

}  // namespace

Address TcpStream::local_address() const noexcept { return detail::local_address_of(descriptor()); }

Status TcpStream::set_no_delay(bool on) const noexcept {
  return set_option(IPPROTO_TCP, TCP_NODELAY, on ? 1 : 0);
}

Status TcpStream::set_keep_alive(std::optional<Timeout> period) const noexcept {
  return period ? keep_alive(descriptor(), *period) : set_option(SOL_SOCKET, SO_KEEPALIVE, 0);
}

Status TcpStream::abort() const noexcept {
  set_option(SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  return close();
}

Result<TcpStream> TcpListener::accept() const {
  detail::SocketAddress peer;
  Result<DescriptorRef> socket = detail::accept_socket(descriptor(), &peer);
  if (!socket) return socket.error();
  return TcpStream(std::move(*socket), peer.address());
}

Result<TcpListener> listen(std::string_view address, const ListenOptions& options) {
  detail::refuse_in_simulation("net::listen");
  const Result<Address> local = detail::address_to_bind(address);
  if (!local) return local.error();
  return listen(*local, options);
}

Result<TcpListener> listen(const Address& address, const ListenOptions& options) {
  detail::refuse_in_simulation("net::listen");
  Result<DescriptorRef> socket = detail::open_socket(detail::SocketAddress(address).family(), SOCK_STREAM);
  if (!socket) return socket.error();

  // Accepted connections inherit these two, at no system call each.
  set_socket_option(*socket, IPPROTO_TCP, TCP_NODELAY, 1);
  keep_alive(*socket, server_keep_alive);

  // So that a restarted server need not wait for its old connections to fade.
  Result<void> status = set_socket_option(*socket, SOL_SOCKET, SO_REUSEADDR, 1);
  if (status && options.reuse_port) status = set_socket_option(*socket, SOL_SOCKET, SO_REUSEPORT, 1);
  if (status) status = detail::bind_socket(*socket, address);
  if (status)
    status = detail::status_of(detail::Use(*socket).call(SYS_listen, options.backlog.value_or(INT_MAX)));
  if (!status) return status.error();

  const Address local = detail::local_address_of(*socket);
  return TcpListener(std::move(*socket), local);
}

}  // namespace ramie::net
