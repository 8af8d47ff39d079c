#pragma once

#include <concepts>
#include <memory>
#include <type_traits>

namespace ramie::detail {

/// A borrowed `void()` callable, for passing a template's work into the library.
class FunctionRef {
 public:
  template <std::invocable F>
    requires(!std::same_as<F, FunctionRef>)
  FunctionRef(const F& f) noexcept  // NOLINT(*-explicit-*)
      : object_(std::addressof(f)), call_([](const void* object) { (*static_cast<const F*>(object))(); }) {}

  void operator()() const { call_(object_); }

 private:
  const void* object_;
  void (*call_)(const void*);
};

}  // namespace ramie::detail
