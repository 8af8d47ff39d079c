#pragma once

// A case borrows its channel, its handler and a value that is moved in, so make it in the call to `select`.

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <ramie/chan.hpp>
#include <ramie/clock.hpp>
#include <ramie/detail/deadline.hpp>
#include <ramie/detail/select_case.hpp>

namespace ramie {

/// A case that receives. `handler` takes a `std::optional<T>`, empty if the channel is closed and drained, or
/// takes nothing.
template <detail::ReceivingHandle C, detail::RecvHandler<detail::ValueOf<C>> F>
detail::RecvCase<detail::ValueOf<C>, F> on_recv(C&& channel, F&& handler) {
  return {detail::Inbox<detail::ValueOf<C>>(channel), detail::CaseChannel(std::forward<C>(channel)),
          std::forward<F>(handler)};
}

/// A case that sends. `value` is moved from only if this case wins. If it wins because the channel is closed,
/// `select` throws `ChannelClosed`.
template <detail::SendingHandle C, class T = detail::ValueOf<C>, detail::Sendable<T> U = T, std::invocable F>
auto on_send(C&& channel, U&& value, F&& handler) {
  using Value = std::conditional_t<std::is_scalar_v<T>, T, detail::Offer<U, T>>;
  return detail::SendCase<Value, F>{detail::CaseChannel(std::forward<C>(channel)),
                                    detail::make_offer<T>(std::forward<U>(value)), std::forward<F>(handler)};
}

/// A case that wins if no other is ready within `timeout`.
template <std::invocable F>
detail::TimeCase<F> on_timeout(Timeout timeout, F&& handler) {
  return {detail::SelectCase::Kind::timeout, timeout.length(), std::forward<F>(handler)};
}

/// A case that is ready from `deadline` on, so it also ends a loop whose channels are always ready.
template <std::invocable F>
detail::TimeCase<F> on_deadline(detail::Deadline deadline, F&& handler) {
  return {detail::SelectCase::Kind::deadline, deadline.time().time_since_epoch(), std::forward<F>(handler)};
}

/// A case that wins if no other is ready now: Go's `default`.
template <std::invocable F>
detail::TimeCase<F> otherwise(F&& handler) {
  return on_timeout(Clock::duration::zero(), std::forward<F>(handler));
}

/// Waits until a case is ready, carries out that one alone, and returns what its handler returns. Among
/// several that are ready, each is as likely as any other. Throws `Cancelled` if a cancelled fiber has to
/// wait.
template <detail::Case First, detail::Case... Rest>
detail::SelectResult<First, Rest...> select(First&& first, Rest&&... rest) {
  const detail::SelectCase cases[] = {first.prepare(), rest.prepare()...};  // NOLINT(*-avoid-c-arrays)
  const std::size_t winner = detail::choose(cases, 1 + sizeof...(Rest));
  return detail::run_case<detail::SelectResult<First, Rest...>>(winner, first, rest...);
}

/// Waits for nothing, and so until the fiber is cancelled.
inline void select() { detail::choose(nullptr, 0); }

}  // namespace ramie
