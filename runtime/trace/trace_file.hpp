#pragma once

// Writes events in Chrome's Trace Event format, which Perfetto opens. Each runtime appears as a process.

#include <cstddef>
#include <deque>
#include <string>

#include "runtime/trace/event.hpp"

namespace ramie::detail {

/// In a runtime's memory, and in a file.
inline constexpr std::size_t most_trace_events = 200'000;

/// Gives the absolute path, or throws `std::invalid_argument` if the file cannot be written.
std::string checked_trace_path(const char* path);

/// Adds to what this process has written there, or starts over if that would be too much. Reports a failure.
void write_trace(const std::string& path, std::size_t procs, const std::deque<TraceEvent>& events);

}  // namespace ramie::detail
