// The floor for the echo workload: its system calls with no scheduler. The threads share one epoll set, and
// each connection has one message in flight, so a socket is never read by two threads at once.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <thread>
#include <vector>

#include "harness/harness.hpp"
#include "harness/loopback.hpp"

namespace bench {
namespace {

constexpr int connections = 100;
using Message = std::array<Count, 4>;

struct Endpoint {
  int fd = -1;
  bool is_client = false;
};

struct Listener {
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  std::uint16_t port = 0;

  Listener() {
    sockaddr_in address = loopback_address(0);
    socklen_t length = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    check(bind(fd, generic, length) == 0 && listen(fd, 1) == 0 && getsockname(fd, generic, &length) == 0,
          "there is a port to listen on");
    port = ntohs(address.sin_port);
  }
};

class EchoLoop {
 public:
  explicit EchoLoop(Count round_trips_each) : each_(round_trips_each) {
    const Listener listener;
    for (int i = 0; i < connections; ++i) {
      clients_[i] = {connect_to_loopback(listener.port), true};
      servers_[i] = {accept(listener.fd, nullptr, nullptr), false};
      watch_socket(clients_[i]);
      watch_socket(servers_[i]);
    }
    watch(finished_, {.events = EPOLLIN, .data = {.ptr = nullptr}});
  }

  void start() const {
    for (const Endpoint& client : clients_) send_message(client, {});
  }

  void run() {
    std::array<epoll_event, 128> events{};
    for (;;) {
      const int ready = epoll_wait(epoll_, events.data(), events.size(), -1);
      for (int i = 0; i < ready; ++i) {
        if (events[i].data.ptr == nullptr) return;
        answer(*static_cast<Endpoint*>(events[i].data.ptr));
      }
    }
  }

 private:
  void watch(int fd, epoll_event event) const {
    check(epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &event) == 0, "epoll took the descriptor");
  }

  void watch_socket(Endpoint& endpoint) const {
    const int on = 1;
    setsockopt(endpoint.fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    watch(endpoint.fd, {.events = EPOLLIN | EPOLLET, .data = {.ptr = &endpoint}});
  }

  static void send_message(const Endpoint& from, const Message& message) {
    check(send(from.fd, &message, sizeof message, MSG_DONTWAIT) == sizeof message,
          "a whole message went out");
  }

  /// A message carries the number of round trips that it has made.
  void answer(const Endpoint& endpoint) {
    Message message{};
    const ssize_t received = recv(endpoint.fd, &message, sizeof message, MSG_DONTWAIT);
    if (received < 0 && errno == EAGAIN) return;
    check(received == sizeof message, "a whole message came in");
    if (!endpoint.is_client || ++message[0] < each_) return send_message(endpoint, message);
    if (--running_ == 0) eventfd_write(finished_, 1);
  }

  const Count each_;
  const int epoll_ = epoll_create1(0);
  const int finished_ = eventfd(0, 0);
  std::array<Endpoint, connections> clients_;
  std::array<Endpoint, connections> servers_;
  std::atomic<int> running_ = connections;
};

void echo(Trial& trial) {
  const Count each = trial.size / connections;
  EchoLoop loop(each);
  trial.time([&] {
    std::vector<std::jthread> helpers(trial.procs - 1);
    for (std::jthread& helper : helpers) helper = std::jthread([&] { loop.run(); });
    loop.start();
    loop.run();
    return each * connections;
  });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_command({argv, argv + argc}, {{"echo", bench::echo}}); }
