#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace ramie::detail {

/// What a call returned or threw, kept for another fiber.
template <class T>
class Outcome {
 public:
  template <class F>
  void capture(F&& f) noexcept {
    try {
      if constexpr (std::is_void_v<T>) {
        std::forward<F>(f)();
      } else if constexpr (std::is_reference_v<T>) {
        T value = std::forward<F>(f)();
        value_.emplace(std::addressof(value));
      } else {
        value_.emplace(std::forward<F>(f)());
      }
    } catch (...) {
      exception_ = std::current_exception();
    }
  }

  [[nodiscard]] const std::exception_ptr& exception() const noexcept { return exception_; }

  /// Returns or rethrows, once.
  T take() {
    if (exception_) [[unlikely]]
      std::rethrow_exception(std::exchange(exception_, nullptr));
    if constexpr (std::is_reference_v<T>) {
      return static_cast<T>(**value_);
    } else if constexpr (!std::is_void_v<T>) {
      return std::move(*value_);
    }
  }

 private:
  using Stored = std::conditional_t<std::is_void_v<T> || std::is_reference_v<T>, std::add_pointer_t<T>,
                                    std::remove_cv_t<T>>;

  std::optional<Stored> value_;
  std::exception_ptr exception_;
};

}  // namespace ramie::detail
