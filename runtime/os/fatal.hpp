#pragma once

#include <string_view>

namespace ramie::detail {

/// Writes "ramie: <message>" to standard error. Safe in a signal handler.
void report(std::string_view message) noexcept;

/// Reports and aborts.
[[noreturn]] void fatal(std::string_view message) noexcept;

}  // namespace ramie::detail
