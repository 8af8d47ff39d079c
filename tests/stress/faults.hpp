#pragma once

// System calls that fail, in this process only.

#include <array>
#include <system_error>

#include "tests/stress/stress.hpp"

namespace ramie::stress {

/// What one leg of the run takes place on.
struct Machine {
  const char* name;
  /// Without `membarrier` and guard markers.
  bool old_kernel;
  /// Threads and descriptors are refused now and then.
  bool scarce;
};

inline constexpr std::array machines{
    Machine{"ordinary", false, false},
    Machine{"old-kernel", true, false},
    Machine{"scarce", false, true},
    Machine{"old-and-scarce", true, true},
};

/// Once, before the first runtime starts.
void become(const Machine& machine, Dice& dice);

/// On a scarce machine, refuses new descriptors for a moment. One caller at a time.
void withhold_descriptors(Dice& dice);

/// Fails unless the error is one that was planted.
void excuse(const std::system_error& error);

/// Calls `f`, which may give up for want of a thread or a descriptor. False if it did.
bool unless_refused(auto f) {
  try {
    f();
    return true;
  } catch (const std::system_error& error) {
    excuse(error);
    return false;
  }
}

}  // namespace ramie::stress
