#pragma once

// A path that starts with '@' is a name in Linux's abstract namespace, and makes no file.

#include <utility>

#include <ramie/net/socket.hpp>

namespace ramie::net {

/// A connection over a Unix stream socket.
class UnixStream : public Connection {
 public:
  using Connection::Connection;

  /// Connects to `path`, and waits if the listener's backlog is full. Throws `Cancelled`.
  static Result<UnixStream> connect(const Path& path);
  /// Two streams connected to each other.
  static Result<std::pair<UnixStream, UnixStream>> pair();

  /// Another handle to this connection.
  [[nodiscard]] UnixStream share() const noexcept { return UnixStream(descriptor().share()); }
};

/// A listening Unix stream socket.
class UnixListener : public Socket<IoHandle> {
 public:
  using Socket::Socket;

  /// Makes the socket's file, which closing removes. An existing file gives `std::errc::address_in_use`.
  static Result<UnixListener> listen(const Path& path);

  /// Waits for the next connection. Throws `Cancelled`.
  Result<UnixStream> accept() const;

  /// Another handle to this listener.
  [[nodiscard]] UnixListener share() const noexcept { return UnixListener(descriptor().share()); }
};

}  // namespace ramie::net
