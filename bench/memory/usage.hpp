#pragma once

#include <fstream>
#include <string>
#include <string_view>

namespace ramie::bench {

/// A field of /proc/self/status such as "VmSize:", in bytes.
inline long status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  long kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == field && status >> kibibytes) break;
  }
  return kibibytes * 1024;
}

/// Resident memory and page tables.
inline long memory_in_use() { return status_bytes("VmRSS:") + status_bytes("VmPTE:"); }

}  // namespace ramie::bench
