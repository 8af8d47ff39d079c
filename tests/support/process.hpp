#pragma once

// What the process holds, as the kernel sees it.

#include <dirent.h>
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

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

/// How often the process's threads have gone to sleep or been put off their core.
inline long context_switches() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

/// A line of /proc/self/status, such as "VmRSS", in bytes.
inline long status_bytes(const std::string& key) {
  FILE* file = std::fopen("/proc/self/status", "r");
  long kibibytes = -1;
  for (char line[256]; std::fgets(line, sizeof line, file) != nullptr;) {
    if (std::string(line).starts_with(key + ':')) kibibytes = std::atol(line + key.size() + 1);
  }
  std::fclose(file);
  return kibibytes * 1024;
}

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace ramie::test
