#pragma once

// Every program of the comparison, in any language, is run as
//
//   program WORKLOAD PROCS [small|large|NUMBER]     or     program --list
//
// and prints one line of name=value pairs. A wrong answer makes it exit with status 1.

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

using Count = std::int64_t;
using Stopwatch = std::chrono::steady_clock;
using Samples = std::vector<std::chrono::nanoseconds>;

/// Ends the process, reporting that `claim` does not hold.
[[noreturn]] void fail(std::string_view claim);

inline void check(bool holds, std::string_view claim) {
  if (!holds) [[unlikely]]
    fail(claim);
}

/// What the whole process has used so far.
struct Usage {
  Stopwatch::time_point wall;
  std::chrono::nanoseconds cpu;
  Count context_switches;

  static Usage now();
};

/// A number from /proc/self/status, such as "Threads:".
Count process_status(std::string_view field);

/// One run of a workload: its parameters, and the report that it builds up.
class Trial {
 public:
  Trial(Count workload_size, int processors) : size(workload_size), procs(processors) {}

  /// Measures `body`, which returns how many operations it did.
  template <class Body>
  void time(Body body) {
    const Usage before = Usage::now();
    const Count ops = body();
    note_usage(before, ops);
  }

  void note(std::string_view name, double value);
  void note_percentiles(Samples samples);

  [[nodiscard]] const std::string& report() const { return report_; }

  const Count size;
  const int procs;

 private:
  void note_usage(const Usage& before, Count ops);

  std::string report_;
};

struct Workload {
  std::string_view name;
  void (*run)(Trial&);
};

using Workloads = std::vector<Workload>;

/// The whole of a program's `main`.
int run_command(std::span<char* const> arguments, const Workloads& workloads);

}  // namespace bench
