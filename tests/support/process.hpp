#pragma once

// What the process holds, as the kernel sees it.

#include <dirent.h>
#include <sys/resource.h>

#include <fstream>
#include <string>
#include <string_view>

namespace ramie::test {

inline int count_entries(const char* folder) {
  DIR* listing = opendir(folder);
  int count = -2;  // "." and ".."
  while (readdir(listing) != nullptr) ++count;
  closedir(listing);
  return count;
}

inline int thread_count() { return count_entries("/proc/self/task"); }
inline int descriptor_count() { return count_entries("/proc/self/fd"); }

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

/// How often the process's threads have gone to sleep or been put off their core.
inline long context_switches() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

}  // namespace ramie::test
