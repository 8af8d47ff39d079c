#pragma once

#include <concepts>
#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include <ramie/clock.hpp>
#include <ramie/detail/deadline.hpp>
#include <ramie/detail/scope.hpp>
#include <ramie/result.hpp>

namespace ramie {

/// Thrown by a wait in a cancelled fiber. It is no `std::exception`, so that ordinary handlers let it pass,
/// and it ends its fiber quietly.
struct Cancelled {};

/// Whether a wait made here would throw `Cancelled`.
[[nodiscard]] bool cancelled() noexcept;

/// Throws `Cancelled` if `cancelled()`. For loops that never wait.
inline void throw_if_cancelled() {
  if (cancelled()) [[unlikely]]
    detail::throw_cancelled();
}

/// While it lives, the scopes around it cancel nothing. A timeout opened inside it still fires.
class [[nodiscard]] Shield {
 public:
  Shield() noexcept : scope_(detail::Scope::Kind::shield) {}

 private:
  detail::Scope scope_;
};

namespace detail {

/// `Result<R>` for a function that returns `R`, and no nesting for one that returns a `Result`.
template <class F, class R = std::remove_cvref_t<std::invoke_result_t<F>>>
using ScopedResult = std::conditional_t<is_result<R>, R, Result<R>>;

template <class F>
ScopedResult<F> run_in_scope(const Scope& scope, F&& f, auto error) {
  try {
    using R = std::remove_cvref_t<std::invoke_result_t<F>>;
    if constexpr (std::is_void_v<R>) {
      std::forward<F>(f)();
      return {};
    } else if constexpr (is_result<R>) {
      return std::forward<F>(f)();
    } else {
      return Result<R>(std::in_place, std::forward<F>(f)());
    }
  } catch (const Cancelled&) {
    if (!scope.caused_cancellation()) throw;
    return make_error_code(error);
  }
}

}  // namespace detail

/// Calls `f` and cancels its waits, at any depth, once `deadline` has passed. Gives `Error::timed_out` if
/// that ended `f`, and otherwise what `f` returned, however late.
template <std::invocable F>
detail::ScopedResult<F> with_deadline(detail::Deadline deadline, F&& f) {
  const detail::Scope scope(detail::Scope::Kind::open, deadline.time());
  return detail::run_in_scope(scope, std::forward<F>(f), Error::timed_out);
}

/// `with_deadline`, counted from now.
template <std::invocable F>
detail::ScopedResult<F> with_timeout(Timeout timeout, F&& f) {
  return with_deadline(timeout.deadline(), std::forward<F>(f));
}

/// Calls `f` and cancels its waits once a stop is requested. Gives `std::errc::operation_canceled` if that
/// ended `f`.
template <std::invocable F>
detail::ScopedResult<F> with_stop_token(std::stop_token token, F&& f) {
  struct Cancel {
    detail::Scope* scope;
    void operator()() const noexcept { scope->cancel(); }
  };
  struct Link {
    explicit Link(std::stop_token&& source) : callback(std::move(source), Cancel{&scope}) {}
    detail::Scope scope{detail::Scope::Kind::open};
    std::stop_callback<Cancel> callback;
  };
  // On the heap, because the thread that requests the stop may find this stack packed away.
  const auto link = std::make_unique<Link>(std::move(token));
  return detail::run_in_scope(link->scope, std::forward<F>(f), std::errc::operation_canceled);
}

}  // namespace ramie
