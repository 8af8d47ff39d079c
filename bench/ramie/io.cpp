// The wider programs that the kernel limits, whose twins are in peers/go/io.go, and the idle server.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "harness/loopback.hpp"
#include "ramie/sockets.hpp"
#include "ramie/workloads.hpp"

namespace bench {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

constexpr int clients = 16;

/// Each connection makes one round trip and closes.
void churn(Trial& trial) {
  const std::string address = serve(echo_back).to_string();
  trial.time([&] {
    return sum_of_fibers(clients, [&](int) {
      Count done = 0;
      while (done < trial.size / clients) {
        net::TcpStream stream = net::dial(address).value();
        done += round_trips(stream, 1);
      }
      return done;
    });
  });
}

/// Bulk data goes from clients through a relay to a sink.
void proxy(Trial& trial) {
  constexpr int streams = 4;
  constexpr Count chunk_size = 64 << 10;
  const Count each = trial.size / streams;
  const Chan<Count> totals;
  const net::Address sink = serve([totals](net::TcpStream& in) {
    std::vector<std::uint8_t> buffer(chunk_size);
    Count total = 0;
    while (const auto n = in.read(buffer)) {
      total += static_cast<Count>(*n);
      check(buffer[*n - 1] == static_cast<std::uint8_t>(total - 1), "the bytes are in order");
    }
    totals.send(total);
  });
  const net::Address relay =
      serve([sink](net::TcpStream& in) { in.copy_to(net::dial(sink).value()).value(); });
  std::vector<std::uint8_t> chunk(chunk_size);
  std::iota(chunk.begin(), chunk.end(), std::uint8_t{0});
  trial.time([&] {
    const Count received = sum_of_fibers(streams, [&](int) {
      const net::TcpStream out = net::dial(relay).value();
      for (Count i = 0; i < each; ++i) out.write(chunk).value();
      out.close();
      return totals.recv().value_or(0);
    });
    check(received == streams * each * chunk_size, "every byte arrived");
    return streams * each;
  });
}

/// Clients each keep one datagram in flight to a single server socket, too few for any to be dropped.
void udp(Trial& trial) {
  const net::UdpSocket server = net::UdpSocket::bind("127.0.0.1:0").value();
  const net::Address address = server.local_address();
  const Task<void> serving = spawn([&] {
    std::array<char, 1500> buffer;
    for (;;) {
      const net::Datagram datagram = server.recv_from(buffer).value();
      server.send_to(std::span(buffer).first(datagram.size), datagram.from).value();
    }
  });
  trial.time([&] {
    return sum_of_fibers(clients, [&](int) {
      const net::UdpSocket socket = net::UdpSocket::bind("127.0.0.1:0").value();
      std::array<char, 64> request{};
      std::array<char, 64> reply{};
      for (Count i = 0; i < trial.size / clients; ++i) {
        request[0] = static_cast<char>(i + 1);
        socket.send_to(request, address).value();
        socket.recv(reply).value();
        check(reply == request, "the reply is the request");
      }
      return trial.size / clients;
    });
  });
}

/// Writes many files of 1 KiB, then reads them back.
void files(Trial& trial) {
  std::string folder = std::filesystem::temp_directory_path() / "ramie-bench-XXXXXX";
  check(mkdtemp(folder.data()) != nullptr, "there is a temporary folder");
  const auto path = [&](Count i) { return folder + '/' + std::to_string(i); };
  const auto contents = [](Count i) { return std::string(1024, static_cast<char>('a' + i % 26)); };
  const auto each_file = [&](auto visit) {
    return sum_of_fibers(clients, [&](int client) {
      Count visited = 0;
      for (Count i = client; i < trial.size; i += clients, ++visited) visit(i);
      return visited;
    });
  };
  trial.time([&] {
    each_file([&](Count i) { write_file(path(i), contents(i)).value(); });
    return each_file(
        [&](Count i) { check(read_file(path(i)).value() == contents(i), "a file holds what was written"); });
  });
  std::filesystem::remove_all(folder);
}

/// Reads a port from `control`, connects `count` times, and holds on until `control` is closed.
[[noreturn]] void hold_connections(int control, Count count) {
  std::uint16_t port = 0;
  check(read(control, &port, sizeof port) == sizeof port, "the server told its port");
  for (Count i = 0; i < count; ++i) connect_to_loopback(port);
  std::_Exit(read(control, &port, sizeof port) == 0 ? 0 : 1);
}

void serve_quiet_connections(Trial& trial, int control) {
  const Chan<bool> accepted;
  const std::uint16_t port = serve([accepted](net::TcpStream& stream) {
                               accepted.send(true);
                               echo_back(stream);
                             }).port();
  check(write(control, &port, sizeof port) == sizeof port, "the client got the port");
  for (Count i = 0; i < trial.size; ++i) check(accepted.recv_for(10s).has_value(), "every client connected");
  sleep_for(500ms);
  const Usage before = Usage::now();
  sleep_for(2s);
  const Usage after = Usage::now();
  trial.note("cpu_share", std::chrono::duration<double>(after.cpu - before.cpu) / (after.wall - before.wall));
}

/// The other ends are in a child process, which halves the descriptors that either needs.
void idle(Trial& trial) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  check(setrlimit(RLIMIT_NOFILE, &descriptors) == 0 &&
            descriptors.rlim_max > static_cast<rlim_t>(trial.size) + 64,
        "`ulimit -Hn` allows for the connections");
  std::array<int, 2> control{};
  check(pipe(control.data()) == 0, "there is a pipe to the client");
  const pid_t client = fork();
  check(client >= 0, "the client started");
  if (client == 0) {
    close(control[1]);
    hold_connections(control[0], trial.size);
  }
  run({.procs = trial.procs}, [&] { serve_quiet_connections(trial, control[1]); });
  close(control[1]);
  waitpid(client, nullptr, 0);
}

}  // namespace

Workloads io_workloads() {
  return {{"churn", in_runtime<churn>},
          {"proxy", in_runtime<proxy>},
          {"udp", in_runtime<udp>},
          {"files", in_runtime<files>},
          {"idle", idle}};
}

}  // namespace bench
