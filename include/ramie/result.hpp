#pragma once

#include <concepts>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include <ramie/error.hpp>

namespace ramie {

template <class T>
class Result;

namespace detail {

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

template <class E>
concept ErrorLike = std::same_as<E, std::error_code> || std::is_error_code_enum_v<E>;

struct ResultAccess;

[[noreturn]] void throw_error(std::error_code error);

/// An error code that costs no call to construct while it is empty.
class ErrorSlot {
 public:
  ErrorSlot() = default;
  explicit ErrorSlot(std::error_code error) noexcept : value_(error.value()), category_(&error.category()) {}

  [[nodiscard]] bool empty() const noexcept { return value_ == 0; }
  [[nodiscard]] std::error_code get() const noexcept {
    return empty() ? std::error_code{} : std::error_code{value_, *category_};
  }

 private:
  int value_ = 0;
  const std::error_category* category_ = nullptr;
};

}  // namespace detail

/// A `T`, or the reason why there is none. The members are named as in `std::expected`, but every
/// access to a missing value throws `std::system_error`, `*` and `->` included.
template <class T>
class [[nodiscard]] Result {
 public:
  using value_type = T;
  using error_type = std::error_code;

  template <class U = T>
    requires(std::convertible_to<U, T> && !detail::ErrorLike<std::remove_cvref_t<U>> &&
             !std::same_as<std::remove_cvref_t<U>, Result>)
  Result(U&& value) : value_(std::in_place, std::forward<U>(value)) {}  // NOLINT(*-explicit-*)

  template <class... Args>
  explicit Result(std::in_place_t, Args&&... args) : value_(std::in_place, std::forward<Args>(args)...) {}

  template <detail::ErrorLike E>
  Result(E error) noexcept : error_(error) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] bool has_value() const noexcept { return value_.has_value(); }
  explicit operator bool() const noexcept { return has_value(); }

  /// Empty if there is a value.
  [[nodiscard]] std::error_code error() const noexcept { return error_.get(); }

  T& value() & { return checked(*this); }
  const T& value() const& { return checked(*this); }
  T&& value() && { return std::move(checked(*this)); }

  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T&& operator*() && { return std::move(value()); }
  T* operator->() { return std::addressof(value()); }
  const T* operator->() const { return std::addressof(value()); }

  template <std::convertible_to<T> U = T>
  T value_or(U&& fallback) const& {
    return value_.value_or(std::forward<U>(fallback));
  }
  template <std::convertible_to<T> U = T>
  T value_or(U&& fallback) && {
    return std::move(value_).value_or(std::forward<U>(fallback));
  }

 private:
  friend detail::ResultAccess;
  Result() = default;

  static auto& checked(auto& self) {
    if (!self.value_) [[unlikely]]
      detail::throw_error(self.error());
    return *self.value_;
  }

  std::optional<T> value_;
  detail::ErrorSlot error_;
};

/// Success, or the reason for a failure.
template <>
class [[nodiscard]] Result<void> {
 public:
  using value_type = void;
  using error_type = std::error_code;

  Result() = default;

  /// An empty code means success.
  template <detail::ErrorLike E>
  Result(E error) noexcept : error_(error) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] bool has_value() const noexcept { return error_.empty(); }
  explicit operator bool() const noexcept { return has_value(); }
  [[nodiscard]] std::error_code error() const noexcept { return error_.get(); }

  void value() const {
    if (!has_value()) [[unlikely]]
      detail::throw_error(error());
  }
  void operator*() const { value(); }

 private:
  detail::ErrorSlot error_;
};

/// Fills a Result where it stands, for a value that must not be moved again.
struct detail::ResultAccess {
  template <class T>
  static Result<T> blank() noexcept {
    return Result<T>();
  }
  template <class T>
  static std::optional<T>& slot(Result<T>& result) noexcept {
    return result.value_;
  }
  template <class T>
  static void fail(Result<T>& result, Error error) noexcept {
    result.error_ = ErrorSlot(error);
  }
};

}  // namespace ramie
