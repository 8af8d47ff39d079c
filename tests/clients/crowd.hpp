#pragma once

// What the tests of the client libraries share. Each makes its calls twice. First the server answers only
// once all of them are waiting, which shows that they overlap however loaded the machine is. Then each takes
// the server 200 ms, and the time and threads are printed.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

#include <ramie/ramie.hpp>

#include "tests/support/process.hpp"

namespace ramie::test {

using namespace std::chrono_literals;

/// With the main thread, the monitor and the netpoller, this allows the process 15 threads.
inline const Options few_threads{.procs = 2, .max_threads = 12};

inline void require(bool holds, const std::string& claim) {
  if (holds) return;
  std::fprintf(stderr, "not so: %s\n", claim.c_str());
  std::_Exit(1);
}

/// Runs `call(i)` on `count` fibers, and `beside` on one more.
void crowd(const Options& options, int count, auto call, auto beside) {
  run(options, [&] {
    TaskGroup group;
    for (int i = 0; i < count; ++i) group.go([&, i] { call(i); });
    beside();
  });
}

void time_crowd(const char* what, int count, auto call) {
  run({.procs = 2}, [&] {
    const auto start = Clock::now();
    const std::clock_t cpu_start = std::clock();
    TaskGroup group;
    for (int i = 0; i < count; ++i) group.go([&, i] { call(i); });
    group.wait();
    // A spare thread stays for seconds, so the count at the end is the highest there has been.
    std::printf("%d %s of 200 ms: %.0f ms, %ld ms of CPU, %d threads\n", count, what,
                std::chrono::duration<double, std::milli>(Clock::now() - start).count(),
                (std::clock() - cpu_start) * 1000 / CLOCKS_PER_SEC, thread_count());
  });
}

}  // namespace ramie::test
