#pragma once

// What every test suite shares.

#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <string_view>

#include <ramie/ramie.hpp>

#include "tests/support/sanitizers.hpp"

namespace ramie::test {

using namespace std::chrono_literals;

/// `count`, cut down to what a sanitized build gets through as quickly.
constexpr int scaled(int count) {
  return count / (under_tsan ? 50 : under_asan ? 10 : 1) + (under_tsan || under_asan ? 1 : 0);
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

/// The `what()` of the `E` that `f` throws, or an empty string if it returns.
template <class E>
std::string message_of(auto f) {
  try {
    f();
  } catch (const E& error) {
    return error.what();
  }
  return {};
}

/// Yields until `condition` holds.
void yield_until(auto condition) {
  while (!condition()) yield();
}

/// Parks until the fiber is cancelled.
inline void wait_for_cancellation() { sleep_for(24h); }

}  // namespace ramie::test
