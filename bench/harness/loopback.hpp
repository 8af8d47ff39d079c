#pragma once

// Plain blocking sockets on 127.0.0.1, for the code that runs without a runtime.

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>

#include "harness/harness.hpp"

namespace bench {

inline sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

inline int connect_to_loopback(std::uint16_t port) {
  const sockaddr_in address = loopback_address(port);
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  check(connect(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0, "a client connected");
  return fd;
}

}  // namespace bench
