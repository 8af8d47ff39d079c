// What parked fibers cost, and how soon the memory goes back:
//
//   bench_memory [ordinary|compact|busy|dump] [fibers]
//
// RAMIE_GUARDS=mprotect gives the figures of a kernel without guard markers. parked.go gives Go's times.

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

#include <ramie/ramie.hpp>

#include "harness/harness.hpp"

using namespace ramie;
using namespace std::chrono_literals;

namespace {

/// Resident memory and page tables, in bytes.
long memory_in_use() { return 1024 * (bench::process_status("VmRSS:") + bench::process_status("VmPTE:")); }

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void wait_until_equal(const std::atomic<long>& counter, long wanted) {
  while (counter.load() != wanted) sleep_for(1ms);
}

void park_and_end(long fibers, bool compact) {
  const long before = memory_in_use();
  const Chan<int> gate;
  std::atomic<long> started{0};
  std::atomic<long> ended{0};
  const auto body = [&] {
    ++started;
    if (!gate.recv()) ++ended;
  };

  Clock::time_point start = Clock::now();
  for (long i = 0; i < fibers; ++i) compact ? go({.compact = true}, body) : go(body);
  wait_until_equal(started, fibers);
  const double parking = seconds_since(start);
  sleep_for(2s);
  const long taken = memory_in_use() - before;

  start = Clock::now();
  gate.close();
  wait_until_equal(ended, fibers);
  const double ending = seconds_since(start);
  std::printf("%ld %s fibers: %ld B each; create and park %.2f s, wake and end %.2f s\n", fibers,
              compact ? "compact" : "ordinary", taken / fibers, parking, ending);

  start = Clock::now();
  const auto returned = [&] { return 100 - 100.0 * double(memory_in_use() - before) / double(taken); };
  while (returned() < 95 && seconds_since(start) < 10) sleep_for(250ms);
  std::printf("  %.1f%% of the memory was back after %.1f s\n", returned(), seconds_since(start));
}

void ping_pong(bool compact) {
  constexpr int rounds = 10'000'000;
  const Chan<int> ping;
  const Chan<int> pong;
  const Clock::time_point start = Clock::now();
  go({.compact = compact}, [=] {
    for (const int value : ping) pong.send(value + 1);
  });
  const int count = spawn({.compact = compact}, [=] {
                      int value = 0;
                      for (int i = 0; i < rounds; ++i) {
                        ping.send(value);
                        value = *pong.recv();
                      }
                      ping.close();
                      return value;
                    }).join();
  if (count != rounds) throw std::logic_error("a round trip was lost");
  std::printf("busy %s fibers: %.1f ns a round trip\n", compact ? "compact" : "ordinary",
              seconds_since(start) * 1e9 / rounds);
}

void dump(long fibers) {
  const Chan<int> never;
  std::atomic<long> started{0};
  for (long i = 0; i < fibers; ++i) {
    go([&started, never] {
      ++started;
      never.recv();
    });
  }
  wait_until_equal(started, fibers);
  const Clock::time_point start = Clock::now();
  if (dump_fibers().find("on a channel") == std::string::npos) throw std::logic_error("the dump is empty");
  std::printf("a dump of %ld fibers: %.2f s\n", fibers, seconds_since(start));
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "";
  const std::string_view count = argc > 2 ? argv[2] : "1000000";
  long fibers = 0;
  const bool is_count = std::from_chars(count.begin(), count.end(), fibers).ptr == count.end() && fibers > 0;
  if (!is_count || argc > 3 ||
      !(kind.empty() || kind == "ordinary" || kind == "compact" || kind == "busy" || kind == "dump")) {
    std::fprintf(stderr, "usage: bench_memory [ordinary|compact|busy|dump] [fibers]\n");
    return 2;
  }
  if (kind.empty() || kind == "ordinary") run([&] { park_and_end(fibers, false); });
  if (kind.empty() || kind == "compact") run([&] { park_and_end(fibers, true); });
  if (kind.empty() || kind == "busy") {
    for (const bool compact : {false, true}) run([&] { ping_pong(compact); });
  }
  if (kind == "dump") run([&] { dump(fibers); });
}
