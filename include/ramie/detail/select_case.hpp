#pragma once

// The cases of a select. Each has prepare(), which describes it to choose(), and run(), which calls its
// handler once it has won.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <ramie/chan.hpp>

namespace ramie::detail {

/// A case without its types.
struct SelectCase {
  enum class Kind : std::uint8_t {
    transfer,
    deadline,  ///< Ready, like any channel, once its time has come.
    timeout,   ///< Taken only if nothing else is ready in time.
  };

  Kind kind;
  ChanSide direction;
  /// Null unless this is a transfer on a channel that is not nil.
  ChanCore* channel;
  union {
    void* data;
    Clock::rep time;
  };
};

/// Waits for a case, carries it out and gives its index. Throws `Cancelled`, `ChannelClosed`, or what a move
/// throws.
std::size_t choose(const SelectCase* cases, std::size_t count);

template <class C>
using ValueOf = typename std::remove_cvref_t<C>::value_type;

template <class C>
concept ReceivingHandle = std::convertible_to<C, Receiver<ValueOf<C>>>;

template <class C>
concept SendingHandle = std::convertible_to<C, Sender<ValueOf<C>>>;

template <class F, class T>
concept RecvHandler =
    std::invocable<F&, std::optional<T>> || std::invocable<F&, std::optional<T>&> || std::invocable<F&>;

template <class C>
concept Case = requires(C& c) {
  { c.prepare() } -> std::same_as<SelectCase>;
};

/// A case's channel. A named handle is borrowed, which spares two atomic operations, and a temporary is kept.
class CaseChannel {
 public:
  explicit CaseChannel(const ChanHandle& named) noexcept : core_(core_of(named)) {}
  explicit CaseChannel(ChanHandle&& temporary) noexcept
      : core_(core_of(temporary)), kept_(std::move(temporary)) {}

  SelectCase describe(ChanSide direction, void* data) const noexcept {
    return {SelectCase::Kind::transfer, direction, core_, {data}};
  }

 private:
  ChanCore* core_;
  ChanHandle kept_;
};

/// Where a received value lies until the handler takes it.
template <class T>
class Inbox {
 public:
  explicit Inbox(const ChanHandle& /*source*/) noexcept {}

  std::optional<T>& empty_slot() noexcept {
    value_.reset();
    return value_;
  }
  std::optional<T>& value() noexcept { return value_; }
  std::optional<T>&& take() noexcept { return std::move(value_); }

 private:
  std::optional<T> value_;
};

/// If the move into the handler's parameter throws, the value goes back to its channel.
template <class T>
  requires(!std::is_nothrow_move_constructible_v<T>)
class Inbox<T> {
 public:
  explicit Inbox(ChanHandle source) noexcept : source_(std::move(source)) {}

  std::optional<T>& empty_slot() {
    parcel_ = std::make_unique<TypedParcel>();
    return value();
  }
  std::optional<T>& value() noexcept { return parcel_->slot; }
  std::optional<T> take() {
    try {
      return std::move(value());
    } catch (...) {
      core_of(source_)->give_back(std::move(parcel_));
      throw;
    }
  }

 private:
  struct TypedParcel final : Parcel {
    void* value() noexcept override { return std::addressof(*slot); }  // NOLINT(*-unchecked-optional-access)
    std::optional<T> slot;
  };

  ChanHandle source_;
  std::unique_ptr<TypedParcel> parcel_;
};

template <class T, class F>
struct [[nodiscard]] RecvCase {
  SelectCase prepare() { return channel.describe(ChanSide::receive, std::addressof(inbox.empty_slot())); }

  decltype(auto) run() {
    if constexpr (std::invocable<F&, std::optional<T>>) {
      return handler(inbox.take());
    } else if constexpr (std::invocable<F&, std::optional<T>&>) {
      return handler(inbox.value());
    } else {
      return handler();
    }
  }

  Inbox<T> inbox;
  CaseChannel channel;
  F handler;
};

/// `Value` is the channel's type, or a reference to it.
template <class Value, class F>
struct [[nodiscard]] SendCase {
  SelectCase prepare() noexcept { return channel.describe(ChanSide::send, std::addressof(value)); }
  decltype(auto) run() { return handler(); }

  CaseChannel channel;
  Value value;
  F handler;
};

template <class F>
struct [[nodiscard]] TimeCase {
  [[nodiscard]] SelectCase prepare() const noexcept {
    return {.kind = kind, .direction = {}, .channel = nullptr, .time = time.count()};
  }
  decltype(auto) run() { return handler(); }

  SelectCase::Kind kind;
  /// A timeout's length, or a deadline's time since the clock's epoch.
  Clock::duration time;
  F handler;
};

template <class C>
using HandlerResult = decltype(std::declval<C&>().run());

/// What every handler returns, or else the type that those have in common.
template <class First, class... Rest>
using SelectResult =
    typename std::conditional_t<(std::same_as<HandlerResult<First>, HandlerResult<Rest>> && ...),
                                std::type_identity<HandlerResult<First>>,
                                std::common_type<HandlerResult<First>, HandlerResult<Rest>...>>::type;

template <class R, class First, class... Rest>
R run_case(std::size_t index, First& first, Rest&... rest) {
  if constexpr (sizeof...(Rest) != 0) {
    if (index != 0) return run_case<R>(index - 1, rest...);
  }
  return first.run();
}

}  // namespace ramie::detail
