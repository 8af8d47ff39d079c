#pragma once

#include <array>
#include <cstdint>

#include "runtime/os/time.hpp"

namespace ramie::detail {

/// One row of a timeline: a processor, or a thread that has none.
struct TraceLane {
  enum class Kind : std::uint8_t { processor, thread };

  auto operator<=>(const TraceLane&) const = default;

  Kind kind = Kind::thread;
  /// The processor's index or the thread's id.
  std::uint32_t number = 0;
};

struct TraceEvent {
  enum class Kind : std::uint8_t { run, spawn, wake, steal };

  Kind kind = Kind::run;
  TraceLane lane;
  TimePoint time;
  /// The fiber that ran or became runnable; for a steal, the first to run after it.
  std::uint64_t fiber = 0;

  // Only for a run. The texts have static storage.
  Duration length{};
  const char* file = "";
  std::uint32_t line = 0;
  /// What it went on to wait for; or null.
  const char* wait = nullptr;
  bool ended = false;
  /// The start of its name, ended by a NUL.
  std::array<char, 63> name{};
};

}  // namespace ramie::detail
