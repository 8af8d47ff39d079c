#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace ramie::test {

/// Sets an environment variable while it lives. No runtime may be running meanwhile.
class ScopedVariable {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe)
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }
  // NOLINTEND(concurrency-mt-unsafe)

 private:
  const char* name_;
  std::optional<std::string> old_;
};

}  // namespace ramie::test
