#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <ramie/net/address.hpp>
#include <ramie/net/socket.hpp>

namespace ramie::net {

/// A TCP connection. `TCP_NODELAY` starts on.
class TcpStream : public Connection {
 public:
  TcpStream() = default;
  TcpStream(detail::DescriptorRef socket, const Address& remote) noexcept
      : Connection(std::move(socket)), remote_(remote) {}

  /// Another handle to this connection, for another fiber to own. `close` on either closes both; otherwise
  /// the connection lasts as long as one of them.
  [[nodiscard]] TcpStream share() const noexcept { return {descriptor().share(), remote_}; }

  /// This end's address; the default `Address` once closed.
  [[nodiscard]] Address local_address() const noexcept;
  [[nodiscard]] Address remote_address() const noexcept { return remote_; }

  /// Whether small writes go out at once instead of being gathered.
  Status set_no_delay(bool on) const noexcept;
  /// Probes a peer that has been silent for `period`, in whole seconds, and again every `period`.
  /// `std::nullopt` turns that off.
  Status set_keep_alive(std::optional<Timeout> period) const noexcept;
  /// Closes at once and drops unsent data. The peer gets `std::errc::connection_reset`.
  Status abort() const noexcept;

 private:
  Address remote_;
};

/// A listening TCP socket.
class TcpListener : public Socket<IoHandle> {
 public:
  TcpListener() = default;
  TcpListener(detail::DescriptorRef socket, const Address& local) noexcept
      : Socket(std::move(socket)), local_(local) {}

  /// Waits for the next connection. After `std::errc::too_many_files_open` it is still there for a later
  /// call. Throws `Cancelled`.
  Result<TcpStream> accept() const;

  /// Another handle to this listener.
  [[nodiscard]] TcpListener share() const noexcept { return {descriptor().share(), local_}; }

  /// Where it listens, with the port that the system chose for port 0.
  [[nodiscard]] Address local_address() const noexcept { return local_; }

 private:
  Address local_;
};

struct ListenOptions {
  /// How many connections may wait for `accept`. The default is the most that the system allows.
  std::optional<int> backlog{};
  /// Lets several sockets that all ask for it share one port.
  bool reuse_port = false;
};

/// Listens on "host:port". With no host, ":8080", that is every interface, in IPv4 and IPv6; a name stands
/// for its first IPv4 address if it has one. Throws `Cancelled` while it looks a name up.
Result<TcpListener> listen(std::string_view address, const ListenOptions& options = {});
Result<TcpListener> listen(const Address& address, const ListenOptions& options = {});

/// Connects to "host:port"; no host means this machine. Throws `Cancelled`.
Result<TcpStream> dial(std::string_view address);
/// The same, or `Error::timed_out`.
Result<TcpStream> dial(std::string_view address, Timeout timeout);
Result<TcpStream> dial(const Address& address);

/// Connects to whichever of `addresses` answers first, as `dial` does for those of a name. Each attempt
/// starts when another fails or 250 ms after the one before. If all fail, it gives the first failure.
Result<TcpStream> dial(std::span<const Address> addresses);

}  // namespace ramie::net
