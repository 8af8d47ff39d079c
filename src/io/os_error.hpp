#pragma once

#include <cstddef>
#include <system_error>

#include <ramie/result.hpp>

namespace ramie::detail {

/// The error for a system call's negative result.
inline std::error_code os_error(long result) noexcept {
  return {static_cast<int>(-result), std::system_category()};
}

inline Result<std::size_t> count_of(long result) noexcept {
  if (result < 0) return os_error(result);
  return static_cast<std::size_t>(result);
}

template <class T>
Result<void> status_of(const Result<T>& result) noexcept {
  if (result) return {};
  return result.error();
}

}  // namespace ramie::detail
