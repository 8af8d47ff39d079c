#pragma once

#include <ramie/runtime.hpp>

namespace ramie::detail {

/// Whether the holder of a lock can be running while the caller does.
inline bool spinning_can_help() noexcept { return procs() != 1; }

/// Lets about one short critical section pass, without touching memory.
inline void pause_briefly() noexcept {
  constexpr int pauses = 4;
  for (int i = 0; i < pauses; ++i) __builtin_ia32_pause();
}

}  // namespace ramie::detail
