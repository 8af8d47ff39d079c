#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "tests/support/support.hpp"

namespace ramie::test {

inline std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// The first dump in which every other fiber waits.
inline std::string settled_dump() {
  for (std::string previous;; yield()) {
    std::string dump = dump_fibers();
    // A dump can miss a fiber that starts meanwhile, and so look settled too early.
    if (std::exchange(previous, dump) != dump) continue;
    const bool only_caller_runs = occurrences(dump, " running,") == 1 && contains(dump, "\n1 fiber running,");
    if (only_caller_runs && !contains(dump, "ready to run") && !contains(dump, "not started")) return dump;
  }
}

}  // namespace ramie::test
