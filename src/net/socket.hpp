#pragma once

// The steps that TCP, UDP and Unix sockets have in common.

#include <string_view>

#include <ramie/net/socket.hpp>

#include "src/io/descriptor.hpp"
#include "src/net/socket_address.hpp"

namespace ramie::detail {

Result<DescriptorRef> open_socket(int family, int type);

Status set_socket_option(const DescriptorRef& socket, int level, int name, int value) noexcept;

/// The default address if there is none.
net::Address local_address_of(const DescriptorRef& socket) noexcept;

/// Where to bind for "host:port". No host means every interface, in both families if the system has them.
Result<net::Address> address_to_bind(std::string_view text);

Result<void> bind_socket(const DescriptorRef& socket, const net::Address& address) noexcept;

/// The next connection, whose address goes to `peer` unless that is null.
Result<DescriptorRef> accept_socket(const DescriptorRef& listener, SocketAddress* peer);

}  // namespace ramie::detail
