#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <ramie/detail/atomic.hpp>
#include <ramie/detail/owned_function.hpp>

namespace ramie {

namespace detail {

struct LocalValue {
  virtual ~LocalValue() = default;
};

/// Names one FiberLocal in every fiber's table.
class LocalKey {
 public:
  constexpr LocalKey() noexcept = default;
  LocalKey(const LocalKey&) = delete;
  LocalKey& operator=(const LocalKey&) = delete;
  ~LocalKey();

  /// The caller's value, or null.
  [[nodiscard]] LocalValue* find() const;
  LocalValue& insert(std::unique_ptr<LocalValue> value);

 private:
  /// Zero until the first insert().
  Atomic<std::uint64_t> id_{0};
};

}  // namespace detail

/// `thread_local` for fibers: each fiber, and each plain thread, has a `T` of its own, built on first use.
/// When the fiber ends its values are destroyed, newest first and shielded; the destructors may wait. A value
/// may outlive its FiberLocal until then.
template <class T>
class FiberLocal {
 public:
  /// Values start as `T()`.
  constexpr FiberLocal() noexcept
    requires std::default_initializable<T>
  = default;

  /// Values start as copies of `initial`.
  explicit FiberLocal(T initial)
    requires std::copy_constructible<T>
      : FiberLocal([initial = std::move(initial)]() -> T { return initial; }) {}

  /// Values start as what `make` returns. Several fibers may call it at once.
  template <std::invocable F>
    requires std::convertible_to<std::invoke_result_t<F>, T> || std::same_as<std::invoke_result_t<F>, T>
  explicit FiberLocal(F make)
      : make_(std::in_place, [make = std::move(make)]() mutable { return std::make_unique<Value>(make); }) {}

  T& get() const {
    detail::LocalValue* value = key_.find();
    return static_cast<Value&>(value != nullptr ? *value : key_.insert(build())).value;
  }
  T& operator*() const { return get(); }
  T* operator->() const { return std::addressof(get()); }

 private:
  struct Value final : detail::LocalValue {
    Value() : value() {}
    explicit Value(std::invocable auto& make) : value(make()) {}
    T value;
  };

  std::unique_ptr<detail::LocalValue> build() const {
    if constexpr (std::default_initializable<T>) {
      if (!make_) return std::make_unique<Value>();
    }
    return make_();
  }

  mutable detail::LocalKey key_;
  detail::OwnedFunction<std::unique_ptr<detail::LocalValue>> make_;
};

}  // namespace ramie
