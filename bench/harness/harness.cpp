#include "harness/harness.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <sstream>

namespace bench {
namespace {

/// Zero for anything but a positive number.
Count parse_count(std::string_view text) {
  Count count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  return error == std::errc{} && end == text.end() ? std::max<Count>(count, 0) : 0;
}

/// The number in the given column of the line of `path` whose first word is `key`; zero if there is none.
Count look_up(const char* path, std::string_view key, int column) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string word;
    if (!(words >> word) || word != key) continue;
    for (int i = 0; i < column; ++i) words >> word;
    return parse_count(word);
  }
  return 0;
}

Count parse_size(std::string_view workload, std::string_view size) {
  if (size == "small") return look_up(RAMIE_BENCH_SIZES, workload, 1);
  if (size == "large") return look_up(RAMIE_BENCH_SIZES, workload, 2);
  return parse_count(size);
}

std::string names_of(const Workloads& workloads) {
  std::string names;
  for (const Workload& workload : workloads) names.append(names.empty() ? "" : " ").append(workload.name);
  return names;
}

int print_usage(const char* program, const Workloads& workloads) {
  std::fprintf(stderr, "usage: %s WORKLOAD PROCS [small|large|NUMBER]\nworkloads: %s\n", program,
               names_of(workloads).c_str());
  return 2;
}

std::chrono::nanoseconds to_duration(timeval time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

}  // namespace

void fail(std::string_view claim) {
  std::fprintf(stderr, "check failed: %s\n", std::string(claim).c_str());
  std::_Exit(1);
}

Usage Usage::now() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {Stopwatch::now(), to_duration(usage.ru_utime) + to_duration(usage.ru_stime),
          usage.ru_nvcsw + usage.ru_nivcsw};
}

Count process_status(std::string_view field) { return look_up("/proc/self/status", field, 1); }

void Trial::note(std::string_view name, double value) {
  std::ostringstream pair;
  pair.precision(9);
  pair << name << '=' << value << ' ';
  report_ += pair.str();
}

void Trial::note_percentiles(Samples samples) {
  check(!samples.empty(), "the size allows for one sample");
  std::ranges::sort(samples);
  note("p50_ns", static_cast<double>(samples[samples.size() / 2].count()));
  note("p99_ns", static_cast<double>(samples[samples.size() * 99 / 100].count()));
}

void Trial::note_usage(const Usage& before, Count ops) {
  const Usage after = Usage::now();
  check(ops > 0, "the size allows for one operation");
  const auto operations = static_cast<double>(ops);
  note("ops", operations);
  note("ns", static_cast<double>((after.wall - before.wall).count()) / operations);
  note("cpu_ns", static_cast<double>((after.cpu - before.cpu).count()) / operations);
  note("context_switches", static_cast<double>(after.context_switches - before.context_switches));
  note("peak_kib", static_cast<double>(process_status("VmHWM:")));
}

int run_command(std::span<char* const> arguments, const Workloads& workloads) {
  if (arguments.size() == 2 && std::string_view(arguments[1]) == "--list") {
    std::puts(names_of(workloads).c_str());
    return 0;
  }
  if (arguments.size() != 3 && arguments.size() != 4) return print_usage(arguments[0], workloads);
  const auto workload = std::ranges::find(workloads, std::string_view(arguments[1]), &Workload::name);
  Trial trial(parse_size(arguments[1], arguments.size() == 4 ? arguments[3] : "large"),
              static_cast<int>(parse_count(arguments[2])));
  if (workload == workloads.end() || trial.size < 1 || trial.procs < 1) {
    return print_usage(arguments[0], workloads);
  }
  try {
    workload->run(trial);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s failed: %s\n", arguments[1], error.what());
    return 1;
  }
  std::puts(trial.report().c_str());
  return 0;
}

}  // namespace bench
