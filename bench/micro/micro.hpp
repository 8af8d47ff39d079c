#pragma once

// What the microbenchmarks share. Each runs on one processor; bench/compare covers more.

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include <benchmark/benchmark.h>

#include <ramie/ramie.hpp>

namespace micro {

using benchmark::DoNotOptimize;
using benchmark::State;

/// Registers a benchmark whose body runs as a fiber. Google Benchmark's default clock is that of one thread,
/// which a fiber may leave, so these use the wall clock and the CPU time of the process.
inline benchmark::internal::Benchmark* add_on_fiber(const std::string& name, void (*body)(State&)) {
  const auto in_runtime = [body](State& state) { ramie::run({.procs = 1}, [&] { body(state); }); };
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it.
  return benchmark::RegisterBenchmark(name.c_str(), in_runtime)->UseRealTime()->MeasureProcessCPUTime();
}

/// Calls `f` from `depth` frames down. A switch costs more there, as returns through them are mispredicted.
template <class F>
[[gnu::noinline]] void call_at_depth(std::int64_t depth, const F& f) {
  if (depth == 0) {
    f();
  } else {
    call_at_depth(depth - 1, f);
  }
  benchmark::ClobberMemory();  // Keeps the calls above from becoming jumps.
}

inline void call_depths(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("depth")->Arg(0)->Arg(3)->Arg(16);
}

// The payloads. Each owns something from the moment it is made.

struct Number {
  std::int64_t value = 1;
};
struct Text {
  std::string value = "long enough to live on the heap";
};
struct MoveOnly {
  std::unique_ptr<int> value = std::make_unique<int>(1);
};
struct Kibibyte {
  std::array<char, 1024> value{};
};

/// Calls `visit<Payload>(name)` for each payload.
template <class Visit>
void for_each_payload(Visit visit) {
  visit.template operator()<Number>("number");
  visit.template operator()<Text>("string");
  visit.template operator()<MoveOnly>("move_only");
  visit.template operator()<Kibibyte>("1KiB");
}

}  // namespace micro
