#pragma once

// Makes every `Stream` an Asio SyncReadStream and SyncWriteStream, fit to go under `asio::ssl::stream` and
// `beast::websocket::stream`.

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <system_error>
#include <utility>  // Boost 1.74 uses std::exchange without including it.

#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/system/system_error.hpp>

#include <ramie/errno.hpp>
#include <ramie/error.hpp>
#include <ramie/net/socket.hpp>

namespace ramie {

namespace detail {

/// TLS and WebSocket streams build timers on their executor, which synchronous calls never start. So all
/// streams share one context that nobody runs.
class AsioExecutor : public boost::asio::io_context::executor_type {
 public:
  AsioExecutor() : boost::asio::io_context::executor_type(idle_context().get_executor()) {}

 private:
  static boost::asio::io_context& idle_context() {
    // Never destroyed: fibers go on running while exit() runs the static destructors.
    static boost::asio::io_context& idle = *new boost::asio::io_context;
    return idle;
  }
};

/// The code that an Asio socket would have given.
inline boost::system::error_code to_asio(std::error_code error) noexcept {
  if (error == Error::eof) return boost::asio::error::eof;
  if (error == Error::timed_out) return boost::asio::error::timed_out;
  if (error == Error::closed) return boost::asio::error::operation_aborted;
  return {error.value(), boost::system::system_category()};
}

template <class Stream>
struct AsioCalls {
  using ErrorCode = boost::system::error_code;

  template <class Buffers>
  static std::size_t read_some(const Stream& stream, const Buffers& buffers, ErrorCode& error) {
    error = {};
    const auto end = boost::asio::buffer_sequence_end(buffers);
    for (auto next = boost::asio::buffer_sequence_begin(buffers); next != end; ++next) {
      const boost::asio::mutable_buffer buffer(*next);
      if (buffer.size() == 0) continue;
      const Result<std::size_t> count = stream.read(buffer.data(), buffer.size());
      if (count) return *count;
      error = to_asio(count.error());
      break;
    }
    return 0;
  }

  /// One system call for a whole HTTP message, which Beast hands over as a buffer for each header line.
  template <class Buffers>
  static std::size_t write_some(const Stream& stream, const Buffers& buffers, ErrorCode& error) {
    error = {};
    Parts parts;
    std::size_t count = 0;
    const auto end = boost::asio::buffer_sequence_end(buffers);
    for (auto next = boost::asio::buffer_sequence_begin(buffers); next != end && count < max_parts; ++next) {
      const boost::asio::const_buffer buffer(*next);
      if (buffer.size() != 0) std::construct_at(&parts.slots[count++], buffer.data(), buffer.size());
    }
    const Result<std::size_t> written = stream.write(std::span<const Bytes>(parts.slots, count));
    if (written) return *written;
    error = to_asio(written.error());
    return stream.bytes_written();
  }

  template <class Buffers>
  static std::size_t read_some(const Stream& stream, const Buffers& buffers) {
    return or_throw([&](ErrorCode& error) { return read_some(stream, buffers, error); });
  }

  template <class Buffers>
  static std::size_t write_some(const Stream& stream, const Buffers& buffers) {
    return or_throw([&](ErrorCode& error) { return write_some(stream, buffers, error); });
  }

 private:
  static constexpr std::size_t max_parts = 64;  // As in Asio's own sockets.

  /// Room for the parts of one write, left uninitialised.
  union Parts {
    Parts() {}  // NOLINT(*-use-equals-default): that would be deleted.
    Bytes slots[max_parts];
  };

  static std::size_t or_throw(auto transfer) {
    ErrorCode error;
    const std::size_t count = transfer(error);
    if (error) throw boost::system::system_error(error);
    return count;
  }
};

}  // namespace detail

/// Beast calls this to end a WebSocket's connection. The server half-closes first, as RFC 6455 asks, and each
/// side reads to the end so that no reset overtakes its last frame. Throws `Cancelled`.
template <std::derived_from<net::Connection> Socket>
void teardown(boost::beast::role_type role, Socket& socket, boost::system::error_code& error) {
  if (role == boost::beast::role_type::server) socket.shutdown_write();
  std::array<char, 1024> discarded;
  Result<std::size_t> count = socket.read(discarded);
  while (count) count = socket.read(discarded);
  error = count.error() == Error::eof ? boost::system::error_code() : detail::to_asio(count.error());
  socket.close();
}

/// What `beast::close_socket` calls.
template <std::derived_from<Stream> Socket>
void beast_close_socket(Socket& socket) {
  socket.close();
}

}  // namespace ramie
