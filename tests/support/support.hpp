#pragma once

// What every test suite shares.

#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <string_view>

#include <ramie/ramie.hpp>

#if defined(__has_feature)
#define RAMIE_TEST_HAS(feature) __has_feature(feature)
#else
#define RAMIE_TEST_HAS(feature) 0
#endif

namespace ramie::test {

using namespace std::chrono_literals;

#if defined(__SANITIZE_THREAD__) || RAMIE_TEST_HAS(thread_sanitizer)
inline constexpr bool under_tsan = true;
#else
inline constexpr bool under_tsan = false;
#endif

#if defined(__SANITIZE_ADDRESS__) || RAMIE_TEST_HAS(address_sanitizer)
inline constexpr bool under_asan = true;
#else
inline constexpr bool under_asan = false;
#endif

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
