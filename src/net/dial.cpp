// connect() is its own test of progress: asked again, it says "already" until it has a verdict. On loopback
// that is there at once, so a local dial neither parks nor touches the poller.

#include <netinet/tcp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include <ramie/net/tcp.hpp>

#include "src/io/operation.hpp"
#include "src/net/endpoint.hpp"
#include "src/net/socket.hpp"

namespace ramie::net {

using detail::DescriptorRef;
using detail::Direction;
using detail::system_call;

namespace {

constexpr std::chrono::milliseconds head_start{250};    // RFC 8305's delay between attempts.
constexpr std::uint16_t first_ephemeral_port = 32'768;  // Linux's default.

/// One connection on its way.
class Attempt {
 public:
  static Result<Attempt> open(const Address& remote) {
    Result<DescriptorRef> socket = detail::open_socket(detail::SocketAddress(remote).family(), SOCK_STREAM);
    if (!socket) return socket.error();
    detail::set_socket_option(*socket, IPPROTO_TCP, TCP_NODELAY, 1);
    return Attempt(std::move(*socket), remote);
  }

  /// 0 once connected, -EAGAIN until there is a verdict, or else a negated errno.
  [[nodiscard]] long advance() const noexcept {
    const detail::SocketAddress remote(remote_);
    long result = system_call(SYS_connect, socket_->fd(), remote.data(), remote.size);
    // No local port is free, and no event will say when one is.
    if (result == -EAGAIN) return -EADDRNOTAVAIL;
    if (result == -EINPROGRESS) result = system_call(SYS_connect, socket_->fd(), remote.data(), remote.size);
    if (result == -EALREADY || result == -EINPROGRESS) return -EAGAIN;
    if (result < 0 && result != -EISCONN) return result;
    return reached_itself() ? -ECONNREFUSED : 0;
  }

  [[nodiscard]] const DescriptorRef& socket() const noexcept { return socket_; }
  TcpStream finish() noexcept { return {std::move(socket_), remote_}; }

 private:
  Attempt(DescriptorRef socket, const Address& remote) noexcept
      : socket_(std::move(socket)), remote_(remote) {}

  /// Dialling a local port where nobody listens connects to itself if that port is picked as the source.
  /// A dial to an ordinary port beyond loopback is spared the system call.
  [[nodiscard]] bool reached_itself() const noexcept {
    if (remote_.is_unspecified()) return detail::local_address_of(socket_).port() == remote_.port();
    if (!remote_.is_loopback() && remote_.port() < first_ephemeral_port) return false;
    return detail::local_address_of(socket_) == remote_;
  }

  DescriptorRef socket_;
  Address remote_;
};

/// Overlapping attempts. An epoll set of its own makes them one descriptor to wait on, so a race needs no
/// fibers and can be run by a plain thread.
class Race {
 public:
  Result<TcpStream> run(std::span<const Address> addresses) {
    for (const Address& address : addresses) {
      const std::size_t failures_before = failures_;
      start(address);
      const Clock::time_point next_start = winner_.is_open() ? no_deadline : Clock::now() + head_start;
      while (!winner_.is_open() && failures_ == failures_before && wait(next_start)) collect_verdicts();
      if (winner_.is_open()) return std::move(winner_);
    }
    while (!winner_.is_open() && !pending_.empty() && wait(no_deadline)) collect_verdicts();
    if (winner_.is_open()) return std::move(winner_);
    return first_error_;
  }

 private:
  void start(const Address& address) {
    Result<Attempt> attempt = Attempt::open(address);
    if (!attempt) return fail(attempt.error());
    if (decided(*attempt)) return;
    if (const Result<void> watched = watch(*attempt); !watched) return fail(watched.error());
    pending_.push_back(std::move(*attempt));
  }

  Result<void> watch(const Attempt& attempt) {
    if (set_->closed()) {
      auto set = detail::Descriptor::open(system_call(SYS_epoll_create1, EPOLL_CLOEXEC),
                                          detail::Descriptor::Kind::device);
      if (!set) return set.error();
      set_ = std::move(*set);
    }
    const epoll_event event{.events = EPOLLOUT | EPOLLONESHOT};
    return detail::status_of(
        detail::Use(set_).call(SYS_epoll_ctl, EPOLL_CTL_ADD, attempt.socket()->fd(), &event));
  }

  /// Whether an attempt got its verdict before `deadline`.
  bool wait(Clock::time_point deadline) {
    set_->set_deadline(Direction::read, deadline);
    const Result<std::size_t> waited = detail::perform(set_, Direction::read, [](int fd) {
      epoll_event event{};
      const long count = system_call(SYS_epoll_wait, fd, &event, 1, 0);
      return count == 0 ? -EAGAIN : count;
    });
    if (!waited && waited.error() != Error::timed_out) fail(waited.error());
    return waited.has_value();
  }

  void collect_verdicts() {
    for (auto attempt = pending_.begin(); attempt != pending_.end() && !winner_.is_open();) {
      attempt = decided(*attempt) ? pending_.erase(attempt) : attempt + 1;
    }
  }

  bool decided(Attempt& attempt) {
    const long result = attempt.advance();
    if (result == -EAGAIN) return false;
    if (result < 0) {
      fail(detail::os_error(result));
    } else {
      winner_ = attempt.finish();
    }
    return true;
  }

  void fail(std::error_code error) noexcept {
    if (failures_++ == 0) first_error_ = error;
  }

  DescriptorRef set_;
  std::vector<Attempt> pending_;
  TcpStream winner_;
  std::size_t failures_ = 0;
  std::error_code first_error_ = IoError::host_not_found;
};

/// Makes the families alternate, so that one that is broken costs a single head start.
void interleave(std::vector<Address>& addresses) {
  for (auto next = addresses.begin() + 1; next != addresses.end(); ++next) {
    const bool after_ipv6 = next[-1].is_ipv6();
    const auto other =
        std::find_if(next, addresses.end(), [&](const Address& a) { return a.is_ipv6() != after_ipv6; });
    if (other == addresses.end()) return;
    std::rotate(next, other, other + 1);
  }
}

}  // namespace

Result<TcpStream> dial(const Address& address) {
  detail::refuse_in_simulation("net::dial");
  // What a listener on every interface calls itself, even on a machine whose loopback has no IPv6.
  if (address.is_ipv6() && address.is_unspecified()) return dial(':' + std::to_string(address.port()));
  Result<Attempt> attempt = Attempt::open(address);
  if (!attempt) return attempt.error();
  const Result<std::size_t> connected =
      detail::perform(attempt->socket(), Direction::write, [&](int) { return attempt->advance(); });
  if (!connected) return connected.error();
  return attempt->finish();
}

Result<TcpStream> dial(std::span<const Address> addresses) {
  if (addresses.size() == 1) return dial(addresses.front());
  detail::refuse_in_simulation("net::dial");
  throw_if_cancelled();
  return Race().run(addresses);
}

Result<TcpStream> dial(std::string_view address) {
  detail::refuse_in_simulation("net::dial");
  const Result<detail::Endpoint> endpoint = detail::parse_endpoint(address, detail::PortIs::required);
  if (!endpoint) return endpoint.error();
  Result<std::vector<Address>> addresses = detail::addresses_of(*endpoint);
  if (!addresses) return addresses.error();
  interleave(*addresses);
  return dial(*addresses);
}

Result<TcpStream> dial(std::string_view address, Timeout timeout) {
  return with_timeout(timeout, [&] { return dial(address); });
}

}  // namespace ramie::net
