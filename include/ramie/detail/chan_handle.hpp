#pragma once

// The members of Chan, Sender and Receiver: those of every handle, then one layer for each direction.

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>  // The lightest header with std::default_sentinel_t.
#include <type_traits>
#include <utility>

#include <ramie/clock.hpp>
#include <ramie/detail/channel.hpp>
#include <ramie/detail/deadline.hpp>
#include <ramie/result.hpp>

namespace ramie::detail {

/// A share in a channel. It is nil once moved from.
class ChanHandle {
 public:
  ChanHandle() = default;
  /// Takes over the one handle that a new channel starts with.
  explicit ChanHandle(ChanCore* created) noexcept : core_(created) {}
  ChanHandle(const ChanHandle& other) noexcept : core_(other.core_) {
    if (core_ != nullptr) core_->add_handle();
  }
  ChanHandle(ChanHandle&& other) noexcept : core_(std::exchange(other.core_, nullptr)) {}
  ChanHandle& operator=(ChanHandle other) noexcept {
    std::swap(core_, other.core_);
    return *this;
  }
  ~ChanHandle() {
    if (core_ != nullptr) core_->drop_handle();
  }

  /// How many values are in the buffer.
  [[nodiscard]] std::size_t size() const noexcept { return is_nil() ? 0 : core_->size(); }
  /// How many values the buffer holds at most.
  [[nodiscard]] std::size_t capacity() const noexcept { return is_nil() ? 0 : core_->capacity(); }
  /// Whether the channel has been closed. It may still hold values.
  [[nodiscard]] bool closed() const noexcept { return !is_nil() && core_->closed(); }

  [[nodiscard]] bool is_nil() const noexcept { return core_ == nullptr; }
  explicit operator bool() const noexcept { return !is_nil(); }

  /// Whether both are the same channel, or both nil.
  friend bool operator==(const ChanHandle& a, const ChanHandle& b) noexcept { return a.core_ == b.core_; }

  friend ChanCore* core_of(const ChanHandle& handle) noexcept { return handle.core_; }

 private:
  ChanCore* core_ = nullptr;
};

/// Throws `std::logic_error` for a null channel.
void close_channel(ChanCore* channel);

/// The error for a transfer that was not `done`, given the one for a lack of patience.
constexpr Error failure_of(Transfer transfer, Error impatience) noexcept {
  return transfer == Transfer::closed ? Error::closed : impatience;
}

/// What a send that may fail moves from, if it succeeds: an rvalue, or a variable that cannot be copied.
template <class U, class T>
concept SentInPlace = std::same_as<U, T> || (std::same_as<U, T&> && !std::is_copy_constructible_v<T>);

template <class U, class T>
concept Sendable = SentInPlace<U, T> || std::convertible_to<U, T>;

/// How a send keeps its argument: as it is, or as a `T` made from it before any lock is taken.
template <class U, class T>
using Offer = std::conditional_t<SentInPlace<U, T>, T&, T>;

template <class T, class U>
Offer<U, T> make_offer(U&& value) {
  if constexpr (SentInPlace<U, T>) {
    return static_cast<T&>(value);
  } else {
    return static_cast<T>(std::forward<U>(value));
  }
}

template <class T, class Base>
class Sends : public Base {
 public:
  using value_type = T;
  using Base::Base;

  /// Waits until a receiver or the buffer has taken `value`. Throws `ChannelClosed` if the channel is or
  /// becomes closed, and `Cancelled` if a cancelled fiber has to wait; `value` is then left as it was.
  void send(T&& value) const {
    if (Channel<T>::send(core_of(*this), value, Patience::endless()) != Transfer::done) [[unlikely]]
      throw_channel_closed();
  }
  void send(const T& value) const {
    if constexpr (std::is_trivially_copyable_v<T> && std::is_copy_constructible_v<T>) {
      send(const_cast<T&&>(value));  // NOLINT(*-const-cast): moving it only reads it, and spares a copy.
    } else {
      send(T(value));
    }
  }

  /// Sends if that needs no wait, in a cancelled fiber too. Otherwise gives `Error::would_block` or
  /// `Error::closed`, and leaves `value` as it was.
  template <Sendable<T> U = T>
  Result<void> try_send(U&& value) const {
    return send_within(std::forward<U>(value), Patience::none(), Error::would_block);
  }

  /// `send`, except that it gives `Error::timed_out` or `Error::closed`, and leaves `value` as it was.
  template <Sendable<T> U = T>
  Result<void> send_for(U&& value, Timeout timeout) const {
    return send_within(std::forward<U>(value), Patience::of(timeout), Error::timed_out);
  }

  template <Sendable<T> U = T>
  Result<void> send_until(U&& value, Deadline deadline) const {
    return send_within(std::forward<U>(value), Patience::until(deadline.time()), Error::timed_out);
  }

  /// Ends the stream: senders fail, and receivers get what is buffered and then nothing. It never waits, and
  /// closing twice is harmless. Throws `std::logic_error` for a nil channel.
  void close() const { close_channel(core_of(*this)); }

 private:
  template <class U>
  Result<void> send_within(U&& value, Patience patience, Error impatience) const {
    Offer<U, T> offer = make_offer<T>(std::forward<U>(value));
    const Transfer transfer = Channel<T>::send(core_of(*this), offer, patience);
    if (transfer == Transfer::done) return {};
    return failure_of(transfer, impatience);
  }
};

/// Receives a value at each step. It shares in the channel, so a loop outlives the handle it began with.
template <class T>
class ChanIterator {
 public:
  using value_type = T;
  using difference_type = std::ptrdiff_t;

  explicit ChanIterator(ChanHandle channel) : channel_(std::move(channel)) { ++*this; }

  T& operator*() const noexcept { return *value_; }  // NOLINT(*-unchecked-optional-access)
  T* operator->() const noexcept { return std::addressof(**this); }

  ChanIterator& operator++() {
    value_.reset();
    Channel<T>::receive(core_of(channel_), value_, Patience::endless());
    return *this;
  }
  void operator++(int) { ++*this; }

  bool operator==(std::default_sentinel_t) const noexcept { return !value_.has_value(); }

 private:
  ChanHandle channel_;
  mutable std::optional<T> value_;
};

// A value is moved once on its way out, into the very object that the caller gets. A second move could throw
// when the value has already left the channel.
template <class T>
class Receives : public ChanHandle {
 public:
  using value_type = T;
  using ChanHandle::ChanHandle;

  /// Waits for a value; empty once the channel is closed and drained. Throws `Cancelled` if a cancelled
  /// fiber has to wait.
  std::optional<T> recv() const {  // NOLINT(*-use-nodiscard): waiting is reason enough to call it.
    std::optional<T> value;
    Channel<T>::receive(core_of(*this), value, Patience::endless());
    return value;
  }

  /// Receives if that needs no wait, in a cancelled fiber too. Otherwise gives `Error::would_block` or
  /// `Error::closed`.
  Result<T> try_recv() const { return recv_within(Patience::none(), Error::would_block); }

  /// `recv`, except that it gives `Error::timed_out` or `Error::closed`.
  Result<T> recv_for(Timeout timeout) const { return recv_within(Patience::of(timeout), Error::timed_out); }

  Result<T> recv_until(Deadline deadline) const {
    return recv_within(Patience::until(deadline.time()), Error::timed_out);
  }

  /// For range-for: each step is a `recv`. The loop may move from the value.
  [[nodiscard]] ChanIterator<T> begin() const { return ChanIterator<T>(*this); }
  [[nodiscard]] std::default_sentinel_t end() const noexcept { return {}; }

 private:
  Result<T> recv_within(Patience patience, Error impatience) const {
    Result<T> result = ResultAccess::blank<T>();
    const Transfer transfer = Channel<T>::receive(core_of(*this), ResultAccess::slot(result), patience);
    if (transfer != Transfer::done) ResultAccess::fail(result, failure_of(transfer, impatience));
    return result;
  }
};

}  // namespace ramie::detail
