// The workloads that measure delays. Their twins are in peers/go/latency.go.

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>
#include <utility>

#include "harness/loopback.hpp"
#include "ramie/sockets.hpp"
#include "ramie/workloads.hpp"

namespace bench {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

/// Calls `measure` over and over for `trial.size` milliseconds.
template <class Measure>
void sample(Trial& trial, Measure measure) {
  Samples samples;
  trial.time([&] {
    const auto end = Stopwatch::now() + std::chrono::milliseconds(trial.size);
    while (Stopwatch::now() < end) samples.push_back(measure());
    return std::ssize(samples);
  });
  trial.note_percentiles(std::move(samples));
}

template <void (*workload)(Trial&)>
void beside_spinners(Trial& trial) {
  std::atomic<bool> stop = false;
  WaitGroup spinners;
  for (int i = 0; i < 2 * trial.procs; ++i) {
    spinners.go([&] {
      while (!stop) continue;
    });
  }
  workload(trial);
  stop = true;
  spinners.wait();
}

template <int microseconds>
void sleeper(Trial& trial) {
  sample(trial, [] {
    constexpr std::chrono::microseconds length(microseconds);
    const auto start = Stopwatch::now();
    sleep_for(length);
    const auto lateness = Stopwatch::now() - start - length;
    check(lateness >= 0ns, "no sleep ends early");
    return lateness;
  });
}

/// One request a millisecond, with the runtime asleep in between.
void request(Trial& trial) {
  net::TcpStream stream = net::dial(serve(echo_back)).value();
  sample(trial, [&] {
    sleep_for(1ms);
    const auto start = Stopwatch::now();
    round_trips(stream, 1);
    return Stopwatch::now() - start;
  });
}

/// The client is a plain thread. A fiber would send only once it had a processor, and so hide the delay.
void request_from_outside(Trial& trial) {
  const std::uint16_t port = serve(echo_back).port();
  WaitGroup finished(1);
  const std::jthread client([&] {
    const int fd = connect_to_loopback(port);
    sample(trial, [fd] {
      std::this_thread::sleep_for(1ms);
      const auto start = Stopwatch::now();
      char byte = 0;
      check(write(fd, "?", 1) == 1 && read(fd, &byte, 1) == 1 && byte == '?', "the reply is the request");
      return Stopwatch::now() - start;
    });
    close(fd);
    finished.done();
  });
  finished.wait();
}

/// The waker computes on, so only another processor can run the woken fiber in time.
void wake(Trial& trial) {
  const Chan<Stopwatch::time_point> wake_ups;
  const auto delays = stage(wake_ups, 1, [](Stopwatch::time_point sent) { return Stopwatch::now() - sent; });
  Samples samples;
  for (Count i = 0; i < trial.size; ++i) {
    sleep_for(1ms);
    const auto start = Stopwatch::now();
    wake_ups.send(start);
    while (Stopwatch::now() - start < 3ms) continue;
    samples.push_back(delays.recv().value_or(1h));
  }
  trial.note_percentiles(std::move(samples));
}

/// Every other fiber does inexact arithmetic, so that neighbours differ in their floating-point status. All
/// yield from one place, as in the yield workload: a second one would cost a mispredicted return.
void yield_float(Trial& trial) {
  const Count each = trial.size / 100;
  trial.time([&] {
    return sum_of_fibers(100, [each](int fiber) {
      const double factor = fiber % 2 == 0 ? 1.0000001 : 1;
      double x = 1;
      for (Count i = 0; i < each; ++i) {
        x *= factor;
        yield();
      }
      check((x > 1) == (fiber % 2 == 0), "each fiber kept its own number");
      return each;
    });
  });
}

}  // namespace

Workloads latency_workloads() {
  return {{"sleep-idle", in_runtime<sleeper<100>>},
          {"sleep-busy", in_runtime<beside_spinners<sleeper<1000>>>},
          {"request", in_runtime<request>},
          {"request-busy", in_runtime<beside_spinners<request_from_outside>>},
          {"wake", in_runtime<wake>},
          {"yield-float", in_runtime<yield_float>}};
}

}  // namespace bench
