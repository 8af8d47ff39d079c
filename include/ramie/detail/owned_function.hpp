#pragma once

#include <memory>
#include <utility>

namespace ramie::detail {

/// An optional `R()` callable on the heap, which may be move-only.
template <class R>
class OwnedFunction {
 public:
  constexpr OwnedFunction() noexcept = default;

  template <class F>
  OwnedFunction(std::in_place_t, F f) : target_(std::make_unique<Holder<F>>(std::move(f))) {}

  explicit operator bool() const noexcept { return target_ != nullptr; }
  R operator()() const { return target_->call(); }

 private:
  struct Target {
    virtual ~Target() = default;
    virtual R call() = 0;
  };

  template <class F>
  struct Holder final : Target {
    explicit Holder(F&& function) : f(std::move(function)) {}
    R call() override { return static_cast<R>(f()); }
    F f;
  };

  std::unique_ptr<Target> target_;
};

}  // namespace ramie::detail
