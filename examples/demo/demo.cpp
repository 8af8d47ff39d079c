// A tour in one program: CPU-bound work on every core, IO-bound work over loopback TCP, both at once, and a
// crowd of sleeping fibers.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include <ramie/ramie.hpp>

using namespace ramie;
using namespace std::chrono_literals;

namespace {

constexpr int board_size = 13;
constexpr int clients = 200;  // Both ends of each fit in the usual limit of 1,024 descriptors.
constexpr int requests_per_client = 200;
constexpr int sleepers = 100'000;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// The squares of the next row that the queens placed so far attack, one bit each.
struct Board {
  static constexpr unsigned row = (1U << board_size) - 1;

  [[nodiscard]] unsigned free_squares() const { return row & ~(columns | left | right); }
  [[nodiscard]] Board with_queen(unsigned square) const {
    return {columns | square, (left | square) << 1, (right | square) >> 1};
  }

  unsigned columns = 0;
  unsigned left = 0;
  unsigned right = 0;
};

long count_solutions(Board board) {
  if (board.columns == Board::row) return 1;
  long count = 0;
  for (unsigned free = board.free_squares(); free != 0; free &= free - 1) {
    count += count_solutions(board.with_queen(free & -free));
  }
  return count;
}

/// The same search, with a fiber for each choice in the first `rows` rows.
long count_on_fibers(Board board, int rows = 3) {
  if (rows == 0) return count_solutions(board);
  std::vector<Task<long>> branches;
  for (unsigned free = board.free_squares(); free != 0; free &= free - 1) {
    branches.push_back(spawn([=] { return count_on_fibers(board.with_queen(free & -free), rows - 1); }));
  }
  long count = 0;
  for (Task<long>& branch : branches) count += branch.join();
  return count;
}

void serve_echo(const net::TcpListener& listener) {
  while (auto connection = listener.accept()) {
    go([stream = std::move(*connection)] {
      std::array<char, 1024> buffer{};
      while (auto size = stream.read(buffer)) {
        if (!stream.write(buffer.data(), *size)) return;
      }
    });
  }
}

/// Gives the number of replies that matched their request.
int ask_echo(const net::Address& server, int client) {
  const net::TcpStream stream = net::dial(server).value();
  stream.set_deadline(60s);
  int right = 0;
  for (int i = 0; i < requests_per_client; ++i) {
    const std::string request = "request " + std::to_string(i) + " of client " + std::to_string(client);
    stream.write({request, "\n"}).value();
    if (stream.read_line().value() == request) ++right;
  }
  return right;
}

int exchange_messages() {
  const net::TcpListener listener = net::listen("127.0.0.1:0").value();
  const Task<void> server = spawn([&] { serve_echo(listener); });  // Cancelled when it goes out of scope.
  std::atomic<int> right = 0;
  TaskGroup group;
  for (int client = 0; client < clients; ++client) {
    group.go([&, client] { right += ask_echo(listener.local_address(), client); });
  }
  group.wait();
  return right;
}

void show_cpu_work() {
  std::printf("\nCPU: the %d-queens problem\n", board_size);
  Clock::time_point start = Clock::now();
  const long expected = count_solutions({});
  const double alone = milliseconds_since(start);
  std::printf("  one fiber:        %ld solutions in %.0f ms\n", expected, alone);

  start = Clock::now();
  const long found = count_on_fibers({});
  const double spread = milliseconds_since(start);
  std::printf("  a tree of fibers: %ld solutions in %.0f ms, %.1fx as fast\n", found, spread, alone / spread);
}

void show_io_work() {
  std::printf("\nIO: %d TCP connections to an echo server, a fiber at each end\n", clients);
  const Clock::time_point start = Clock::now();
  const int right = exchange_messages();
  const double elapsed = milliseconds_since(start);
  std::printf("  %d of %d replies were right, in %.0f ms: %.0f round trips a second\n", right,
              clients * requests_per_client, elapsed, right / elapsed * 1000);
}

void show_both() {
  std::printf("\nBoth at once, reporting over a channel\n");
  const Clock::time_point start = Clock::now();
  const Chan<std::string> reports;
  go([reports] { reports.send(std::to_string(count_on_fibers({})) + " solutions"); });
  go([reports] { reports.send(std::to_string(exchange_messages()) + " right replies"); });
  for (int job = 0; job < 2; ++job) {
    const std::string report = reports.recv().value_or("no report");
    std::printf("  %s after %.0f ms\n", report.c_str(), milliseconds_since(start));
  }
}

void show_sleepers() {
  std::printf("\nScale: %d fibers that each sleep for 100 ms\n", sleepers);
  const Clock::time_point start = Clock::now();
  std::atomic<int> woken = 0;
  TaskGroup group;
  for (int i = 0; i < sleepers; ++i) {
    group.go([&] {
      sleep_for(100ms);
      ++woken;
    });
  }
  group.wait();
  std::printf("  %d of %d had woken after %.0f ms\n", woken.load(), sleepers, milliseconds_since(start));
}

}  // namespace

int main() try {
  run([] {
    std::printf("Ramie on %d processor%s\n", procs(), procs() == 1 ? "" : "s");
    show_cpu_work();
    show_io_work();
    show_both();
    show_sleepers();
  });
} catch (const std::exception& error) {
  std::fprintf(stderr, "demo: %s\n", error.what());
  return 1;
}
