#pragma once

// Names for return addresses: from GCC's libbacktrace, which reads symbol tables and debug information, or in
// a build without it from the dynamic linker, which knows exported functions only.

#include <cstdint>
#include <string>
#include <vector>

namespace ramie::detail {

struct Symbol {
  std::string function;
  /// `file:line`, or else `module+offset`, which addr2line takes.
  std::string place;
};

/// The function that made the call, and those that it is inlined into. Needs much stack.
std::vector<Symbol> symbols_at(std::uintptr_t return_address);

}  // namespace ramie::detail
