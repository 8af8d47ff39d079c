// Opens many connections to an echo server and checks that every byte comes back on each. It then holds them
// open, and checks them again for each line on standard input.
//
//   echo_client address connections

#include <charconv>
#include <cstdio>
#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

/// Gives the bytes that came back, or throws.
std::size_t check(const net::TcpStream& server, const std::string& message) {
  server.set_deadline(60s);
  server.write(message).value();
  std::string reply(message.size(), '\0');
  server.read_exact(reply).value();
  if (reply != message) throw std::runtime_error("the reply differs from the message");
  return reply.size();
}

void check_all(const std::vector<net::TcpStream>& connections, int round) {
  std::vector<Task<std::size_t>> checks;
  checks.reserve(connections.size());
  for (const net::TcpStream& connection : connections) {
    std::string message = "round " + std::to_string(round) + ", connection " + std::to_string(checks.size());
    checks.push_back(spawn([&connection, text = std::move(message)] { return check(connection, text); }));
  }
  std::size_t bytes = 0;
  for (Task<std::size_t>& task : checks) bytes += task.join();
  std::printf("%zu connections returned all %zu bytes\n", connections.size(), bytes);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) try {
  std::size_t count = 0;
  if (argc != 3 || *std::from_chars(argv[2], argv[2] + std::strlen(argv[2]), count).ptr != '\0' ||
      count == 0) {
    std::fputs("usage: echo_client host:port connections\n", stderr);
    return 2;
  }
  raise_descriptor_limit();
  run([&] {
    std::vector<net::TcpStream> connections;
    while (connections.size() < count) connections.push_back(net::dial(argv[1], 10s).value());

    const PollFd input(fileno(stdin));
    int round = 0;
    do {
      check_all(connections, ++round);
    } while (input.read_line());
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "echo_client: %s\n", error.what());
  return 1;
}
