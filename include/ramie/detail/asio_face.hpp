#pragma once

// The members that Asio and Beast look for in a synchronous stream, with no mention of Boost. They compile
// only where <ramie/asio.hpp> has completed the two classes below.

#include <cstddef>

namespace ramie::detail {

class AsioExecutor;
template <class Stream>
struct AsioCalls;

template <class Stream>
class AsioFace {
 public:
  using executor_type = AsioExecutor;
  using lowest_layer_type = Stream;

  /// Asio's `read_some`; needs <ramie/asio.hpp>. Throws `Cancelled`, with or without an `error` argument.
  template <class Buffers, class... ErrorCode>
  std::size_t read_some(const Buffers& buffers, ErrorCode&... error) const {
    return AsioCalls<Stream>::read_some(lowest_layer(), buffers, error...);
  }

  /// Asio's `write_some`; needs <ramie/asio.hpp>. Throws `Cancelled`, with or without an `error` argument.
  template <class Buffers, class... ErrorCode>
  std::size_t write_some(const Buffers& buffers, ErrorCode&... error) const {
    return AsioCalls<Stream>::write_some(lowest_layer(), buffers, error...);
  }

  /// For the constructors of TLS and WebSocket streams. It runs nothing.
  template <class Executor = AsioExecutor>
  [[nodiscard]] Executor get_executor() const {
    return Executor();
  }

  [[nodiscard]] Stream& lowest_layer() noexcept { return static_cast<Stream&>(*this); }
  [[nodiscard]] const Stream& lowest_layer() const noexcept { return static_cast<const Stream&>(*this); }
};

}  // namespace ramie::detail
