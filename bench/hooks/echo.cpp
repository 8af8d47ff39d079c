// The echo workload of ramie/core.cpp, with the server written as plain blocking C.

#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <string>
#include <vector>

#include "harness/loopback.hpp"
#include "ramie/sockets.hpp"
#include "ramie/workloads.hpp"

namespace bench {
namespace {

void echo_blocking(int connection) {
  const int on = 1;
  setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::array<char, 4096> buffer;
  for (ssize_t n = 0; (n = read(connection, buffer.data(), buffer.size())) > 0;) {
    if (write(connection, buffer.data(), n) != n) break;
  }
  close(connection);
}

/// Gives the port.
int serve_blocking() {
  sockaddr_in address = loopback_address(0);
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  check(bind(listener, name, size) == 0 && listen(listener, 128) == 0 &&
            getsockname(listener, name, &size) == 0,
        "the server listens");
  ramie::go([listener] {
    for (int fd = 0; (fd = accept(listener, nullptr, nullptr)) >= 0;) ramie::go([fd] { echo_blocking(fd); });
    close(listener);
  });
  return ntohs(address.sin_port);
}

void echo(Trial& trial) {
  constexpr int connections = 100;
  const std::string address = "127.0.0.1:" + std::to_string(serve_blocking());
  std::vector<ramie::net::TcpStream> clients;
  for (int i = 0; i < connections; ++i)
    round_trips(clients.emplace_back(ramie::net::dial(address).value()), 1);
  trial.time([&] {
    return sum_of_fibers(connections,
                         [&](int i) { return round_trips(clients[i], trial.size / connections); });
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_command({argv, argv + argc}, {{"echo", bench::in_runtime<bench::echo>}});
}
