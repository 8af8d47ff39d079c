#include <ramie/net/udp.hpp>

#include <algorithm>

#include "runtime/os/touch.hpp"
#include "src/io/operation.hpp"
#include "src/net/endpoint.hpp"
#include "src/net/socket.hpp"

namespace ramie::net {

using detail::DescriptorRef;
using detail::Direction;
using detail::SocketAddress;
using detail::system_call;

namespace {

Result<Address> destination(std::string_view text) {
  const Result<detail::Endpoint> endpoint = detail::parse_endpoint(text, detail::PortIs::required);
  if (!endpoint) return endpoint.error();
  return detail::preferred_address(*endpoint);
}

}  // namespace

Result<UdpSocket> UdpSocket::bind(std::string_view address) {
  detail::refuse_in_simulation("net::UdpSocket::bind");
  const Result<Address> local = detail::address_to_bind(address);
  if (!local) return local.error();
  Result<DescriptorRef> socket = detail::open_socket(SocketAddress(*local).family(), SOCK_DGRAM);
  if (!socket) return socket.error();
  if (const Result<void> bound = detail::bind_socket(*socket, *local); !bound) return bound.error();
  return UdpSocket(std::move(*socket));
}

Result<UdpSocket> UdpSocket::connect(std::string_view address) {
  detail::refuse_in_simulation("net::UdpSocket::connect");
  const Result<Address> chosen = destination(address);
  if (!chosen) return chosen.error();
  const SocketAddress remote(*chosen);
  Result<DescriptorRef> socket = detail::open_socket(remote.family(), SOCK_DGRAM);
  if (!socket) return socket.error();
  const Result<std::size_t> connected = detail::Use(*socket).call(SYS_connect, remote.data(), remote.size);
  if (!connected) return connected.error();
  return UdpSocket(std::move(*socket));
}

Result<Datagram> UdpSocket::recv_from(Buffer buffer) const {
  SocketAddress from;
  const Result<std::size_t> length = detail::perform(descriptor(), Direction::read, [&](int fd) {
    detail::touch_for_kernel(buffer.data(), buffer.size());
    return system_call(SYS_recvfrom, fd, buffer.data(), buffer.size(), MSG_TRUNC, from.data(), &from.size);
  });
  if (!length) return length.error();
  return Datagram{std::min(*length, buffer.size()), from.address(), *length > buffer.size()};
}

Result<std::size_t> UdpSocket::recv(Buffer buffer) const {
  return detail::perform(descriptor(), Direction::read, [&](int fd) {
    detail::touch_for_kernel(buffer.data(), buffer.size());
    return system_call(SYS_recvfrom, fd, buffer.data(), buffer.size());
  });
}

Result<std::size_t> UdpSocket::send_to(Bytes data, const Address& to) const {
  const SocketAddress remote(to);
  return detail::perform(descriptor(), Direction::write, [&](int fd) {
    detail::touch_for_kernel(data.data(), data.size());
    return system_call(SYS_sendto, fd, data.data(), data.size(), MSG_NOSIGNAL, remote.data(), remote.size);
  });
}

Result<std::size_t> UdpSocket::send_to(Bytes data, std::string_view to) const {
  const UdpSocket self = share();  // This handle may move during the lookup.
  const Result<Address> address = destination(to);
  if (!address) return address.error();
  return self.send_to(data, *address);
}

Result<std::size_t> UdpSocket::send(Bytes data) const {
  return detail::perform(descriptor(), Direction::write, [&](int fd) {
    detail::touch_for_kernel(data.data(), data.size());
    return system_call(SYS_sendto, fd, data.data(), data.size(), MSG_NOSIGNAL);
  });
}

Address UdpSocket::local_address() const noexcept { return detail::local_address_of(descriptor()); }

Status UdpSocket::set_broadcast(bool on) const noexcept {
  return set_option(SOL_SOCKET, SO_BROADCAST, on ? 1 : 0);
}

}  // namespace ramie::net
