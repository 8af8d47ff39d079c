#pragma once

// The loopback server and client that the network workloads share.

#include <array>
#include <span>
#include <utility>

#include <ramie/ramie.hpp>

#include "harness/harness.hpp"

namespace bench {

/// Until the runtime ends, runs `handle` in a fiber for each connection to the address that it returns.
template <class Handler>
ramie::net::Address serve(Handler handle) {
  ramie::net::TcpListener listener = ramie::net::listen("127.0.0.1:0").value();
  const ramie::net::Address address = listener.local_address();
  ramie::go([handle, listener = std::move(listener)]() mutable {
    for (;;) ramie::go([handle, stream = listener.accept().value()]() mutable { handle(stream); });
  });
  return address;
}

inline void echo_back(ramie::net::TcpStream& stream) {
  std::array<char, 4096> buffer;
  while (const auto n = stream.read(buffer)) stream.write(std::span(buffer).first(*n)).value();
}

/// Sends `count` messages of 32 bytes, each after the echo of the one before.
inline Count round_trips(ramie::net::TcpStream& stream, Count count) {
  std::array<char, 32> request{};
  std::array<char, 32> reply{};
  for (Count i = 0; i < count; ++i) {
    request[0] = static_cast<char>(i + 1);
    stream.write(request).value();
    stream.read_exact(reply).value();
    check(reply == request, "the reply is the request");
  }
  return count;
}

}  // namespace bench
