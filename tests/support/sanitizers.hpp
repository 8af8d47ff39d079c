#pragma once

// Which sanitizer the tests are built with.

#if defined(__has_feature)
#define RAMIE_TEST_HAS(feature) __has_feature(feature)
#else
#define RAMIE_TEST_HAS(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__) || RAMIE_TEST_HAS(thread_sanitizer) || \
    RAMIE_TEST_HAS(address_sanitizer)
#define RAMIE_TEST_SANITIZED 1
#else
#define RAMIE_TEST_SANITIZED 0
#endif

namespace ramie::test {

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

}  // namespace ramie::test
