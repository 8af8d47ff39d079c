#pragma once

// TCP, UDP, Unix sockets and name resolution.

#include <ramie/net/address.hpp>
#include <ramie/net/tcp.hpp>
#include <ramie/net/udp.hpp>
#include <ramie/net/unix.hpp>
