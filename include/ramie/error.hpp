#pragma once

#include <cstdint>
#include <system_error>

namespace ramie {

/// Ramie's own error codes. `would_block` and `timed_out` also compare equal to their `std::errc` namesakes.
enum class Error : std::uint8_t {
  eof = 1,            ///< The stream has ended.
  closed,             ///< The channel or descriptor was closed.
  would_block,        ///< A `try_` operation would have had to wait.
  timed_out,          ///< The deadline passed first.
  no_runtime,         ///< A fiber was started outside a runtime.
  too_many_fibers,    ///< `Options::max_fibers` are alive.
  no_address_space,   ///< The system refused the memory or the address space for another fiber.
  runtime_stopped,    ///< The runtime has shut down.
  runtime_inherited,  ///< The runtime belongs to the process that this one was forked from.
};

const std::error_category& error_category() noexcept;

inline std::error_code make_error_code(Error error) noexcept {
  return {static_cast<int>(error), error_category()};
}

}  // namespace ramie

template <>
struct std::is_error_code_enum<ramie::Error> : std::true_type {};
