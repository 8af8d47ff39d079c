#pragma once

// Relacy, without the macros by which it takes over standard names.

// What the checks and the checked headers use must come first.
#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <sstream>
#include <string_view>

#include <relacy/relacy.hpp>

#undef new
#undef delete
#undef malloc
#undef calloc
#undef realloc
#undef free

namespace ramie::model {

/// As a default argument: the caller's position.
inline rl::debug_info here(const char* function = __builtin_FUNCTION(), const char* file = __builtin_FILE(),
                           unsigned line = __builtin_LINE()) {
  return {function, file, line};
}

}  // namespace ramie::model
