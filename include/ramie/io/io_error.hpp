#pragma once

#include <cstdint>
#include <system_error>

#include <ramie/result.hpp>

namespace ramie {

/// The failures of IO that have no `errno`. Those of a mistyped address also compare equal to
/// `std::errc::invalid_argument`.
enum class IoError : std::uint8_t {
  missing_port = 1,  ///< "localhost", or nothing at all.
  missing_colon,     ///< "8080".
  bad_port,          ///< "localhost:70000".
  unknown_service,   ///< "localhost:htpp".
  bad_host,          ///< "256.0.0.1:80", "my host:80", "[]:80".
  bad_brackets,      ///< "::1:80", "[::1:80".
  address_is_url,    ///< "http://localhost:80/".
  host_not_found,    ///< The resolver knows no such name.
  lookup_failed,     ///< The resolver got no answer.
  line_too_long,     ///< `read_line` reached its limit.
  input_too_long,    ///< `read_all` reached its limit.
};

const std::error_category& io_category() noexcept;

inline std::error_code make_error_code(IoError error) noexcept {
  return {static_cast<int>(error), io_category()};
}

/// A `Result<void>` that may be ignored, for calls such as `close` whose failure seldom matters.
class Status : public Result<void> {
 public:
  using Result::Result;
  Status() = default;
  Status(Result<void> result) noexcept : Result(result) {}  // NOLINT(*-explicit-*)
};

template <>
inline constexpr bool detail::is_result<Status> = true;

}  // namespace ramie

template <>
struct std::is_error_code_enum<ramie::IoError> : std::true_type {};
