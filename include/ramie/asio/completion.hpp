#pragma once

// How the arguments of an Asio completion handler become the value of a `use_fiber` call.

#include <exception>
#include <system_error>
#include <tuple>
#include <utility>

#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>

#include <ramie/error.hpp>
#include <ramie/result.hpp>

namespace ramie::detail {

/// The code that a Ramie stream would have given.
inline std::error_code from_asio(const boost::system::error_code& error) noexcept {
  if (error == boost::asio::error::eof) return Error::eof;
  if (error.category() == boost::system::system_category()) return {error.value(), std::system_category()};
  return error;
}

/// Nothing, the one value, or a tuple of several.
template <class... Values>
auto as_one_value([[maybe_unused]] Values... values) {
  if constexpr (sizeof...(Values) == 1) {
    return (std::move(values), ...);
  } else if constexpr (sizeof...(Values) > 1) {
    return std::tuple<Values...>(std::move(values)...);
  }
}

/// An operation that cannot fail.
template <class... Values>
struct AsioCompletion {
  using Type = decltype(as_one_value(std::declval<Values>()...));

  static Type deliver(Values... values) { return as_one_value(std::move(values)...); }
  static bool aborted(const Values&... /*values*/) { return false; }
  [[noreturn]] static Type dropped() {
    throw std::system_error(
        std::make_error_code(std::errc::operation_canceled),
        "ramie: Asio dropped an operation; keep its context alive until use_fiber returns");
  }
};

/// An operation that reports an error code.
template <class... Values>
struct AsioCompletion<boost::system::error_code, Values...> {
  using Type = Result<typename AsioCompletion<Values...>::Type>;

  static Type deliver(boost::system::error_code error, Values... values) {
    if (error) return from_asio(error);
    if constexpr (sizeof...(Values) == 0) {
      return {};
    } else {
      return Type(std::in_place, as_one_value(std::move(values)...));
    }
  }
  static bool aborted(const boost::system::error_code& error, const Values&... /*values*/) {
    return error == boost::asio::error::operation_aborted;
  }
  static Type dropped() { return from_asio(boost::asio::error::operation_aborted); }
};

/// An operation that reports an exception, as `co_spawn` does.
template <class... Values>
struct AsioCompletion<std::exception_ptr, Values...> : AsioCompletion<Values...> {
  static auto deliver(const std::exception_ptr& exception, Values... values) {
    if (exception) std::rethrow_exception(exception);
    return as_one_value(std::move(values)...);
  }
  static bool aborted(const std::exception_ptr& exception, const Values&... /*values*/) {
    try {
      if (exception) std::rethrow_exception(exception);
      return false;
    } catch (const boost::system::system_error& error) {
      return error.code() == boost::asio::error::operation_aborted;
    }  // Any other exception is the operation's result, and leaves from here as it would from deliver().
  }
};

}  // namespace ramie::detail
