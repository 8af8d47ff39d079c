#pragma once

#include <concepts>
#include <tuple>
#include <utility>

#include <ramie/detail/function_ref.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie {

/// `std::once_flag` for fibers and threads, whose function may wait.
class Once {
 public:
  constexpr Once() noexcept = default;
  Once(const Once&) = delete;
  Once& operator=(const Once&) = delete;

  /// Calls `f(args...)` unless a call has already returned; other callers wait meanwhile, and throw
  /// `Cancelled` if they are cancelled. If `f` throws, the next caller gets its turn. Throws
  /// `std::logic_error` when called from inside `f`.
  template <class F, class... Args>
    requires std::invocable<F, Args...>
  void call(F&& f, Args&&... args) {
    if (done()) [[likely]]
      return;
    call_or_wait([&] {
      static_cast<void>(std::apply(std::forward<F>(f), std::forward_as_tuple(std::forward<Args>(args)...)));
    });
  }

  /// `call`, by the standard library's name.
  template <class F, class... Args>
    requires std::invocable<F, Args...>
  void call_once(F&& f, Args&&... args) {
    call(std::forward<F>(f), std::forward<Args>(args)...);
  }

  /// Whether a call has returned.
  [[nodiscard]] bool done() const noexcept {
    detail::schedule_point();
    return done_.load(detail::acquire);  // Pairs with end_turn().
  }

 private:
  enum class Turn : bool { threw, returned };

  void call_or_wait(detail::FunctionRef f);
  bool take_turn();
  void end_turn(Turn turn) noexcept;

  detail::SyncAtomic<bool> done_{false};
  detail::SpinLock guard_;
  const detail::Waiter* caller_ = nullptr;
  detail::WaitQueue waiters_;
};

/// `once.call(f, args...)`, written as `std::call_once` is.
template <class F, class... Args>
  requires std::invocable<F, Args...>
void call_once(Once& once, F&& f, Args&&... args) {
  once.call(std::forward<F>(f), std::forward<Args>(args)...);
}

}  // namespace ramie
