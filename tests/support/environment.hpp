#pragma once

#include <cstdlib>
#include <string>

namespace ramie::test {

/// Sets an environment variable while it lives. No runtime may be running meanwhile.
class ScopedVariable {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ScopedVariable(const char* name, const std::string& value) : name_(name) { setenv(name, value.c_str(), 1); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { unsetenv(name_); }
  // NOLINTEND(concurrency-mt-unsafe)

 private:
  const char* name_;
};

}  // namespace ramie::test
