#pragma once

// Channels. The members that the three handles share are documented in detail/chan_handle.hpp.

#include <concepts>
#include <cstddef>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <ramie/detail/chan_handle.hpp>

namespace ramie {

/// Thrown by a send on a closed channel.
class ChannelClosed : public std::runtime_error {
 public:
  ChannelClosed() : std::runtime_error("send on a closed channel: close it only after the last send") {}
};

/// What a channel can carry. It must also be movable, but need not be complete until the channel is made.
template <class T>
concept ChanValue = std::is_object_v<T> && !std::is_const_v<T> && !std::is_array_v<T>;

/// A queue between fibers or threads, which serves values and waiters in order. Copies are the same channel,
/// so capture it by value. It has the members of both `Sender` and `Receiver`.
template <ChanValue T>
class Chan : public detail::Sends<T, detail::Receives<T>> {
  using Base = detail::Sends<T, detail::Receives<T>>;

 public:
  /// An unbuffered channel: a send and a receive wait for each other.
  Chan() : Chan(0) {}

  /// A channel that buffers exactly `capacity` values. Throws `std::invalid_argument` if that is negative,
  /// and `std::length_error` if there is no room for it.
  explicit Chan(std::size_t capacity) : Base(detail::Channel<T>::make(capacity)) {}
  template <std::integral N>
  explicit Chan(N capacity) : Chan(static_cast<std::size_t>(capacity)) {}

  /// A channel that is never ready. It turns a case of a `select` off.
  [[nodiscard]] static Chan nil() noexcept { return Chan(Nil{}); }

 private:
  struct Nil {};
  explicit Chan(Nil) noexcept {}
};

/// A channel seen from the sending side: `send`, `try_send`, `send_for`, `send_until` and `close`.
template <ChanValue T>
class Sender : public detail::Sends<T, detail::ChanHandle> {
 public:
  /// Nil.
  Sender() = default;
  Sender(Chan<T> channel) noexcept {  // NOLINT(*-explicit-*)
    detail::ChanHandle::operator=(std::move(channel));
  }

  [[nodiscard]] static Sender nil() noexcept { return {}; }
};

/// A channel seen from the receiving side: `recv`, `try_recv`, `recv_for`, `recv_until` and range-for.
template <ChanValue T>
class Receiver : public detail::Receives<T> {
 public:
  /// Nil.
  Receiver() = default;
  Receiver(Chan<T> channel) noexcept : detail::Receives<T>(std::move(channel)) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] static Receiver nil() noexcept { return {}; }

 protected:
  explicit Receiver(detail::ChanCore* created) noexcept : detail::Receives<T>(created) {}
};

}  // namespace ramie

// size() counts what is buffered, not what a loop will get.
template <class T>
inline constexpr bool std::ranges::disable_sized_range<ramie::Chan<T>> = true;
template <class T>
inline constexpr bool std::ranges::disable_sized_range<ramie::Receiver<T>> = true;
