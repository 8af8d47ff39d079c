#pragma once

// Plain blocking descriptors, all within this process or on loopback.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "tests/support/support.hpp"

namespace ramie::test {

/// With these, a call that blocks its thread instead of parking hangs the test.
inline const Options one_thread{.procs = 1, .max_threads = 1};

/// On one thread: starts `f` and returns once it has parked.
template <class F>
auto start(F f) {
  bool started = false;
  auto task = spawn([&started, f] {
    started = true;
    return f();
  });
  yield_until([&] { return started; });
  return task;
}

class Fd {
 public:
  explicit Fd(int fd) : fd_(fd) { EXPECT_GE(fd, 0); }
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  ~Fd() { reset(); }

  operator int() const { return fd_; }  // NOLINT(*-explicit-*)
  int release() { return std::exchange(fd_, -1); }
  void reset() {
    if (fd_ >= 0) close(release());
  }

 private:
  int fd_;
};

/// For a pipe, `near` reads and `far` writes.
struct Pair {
  Fd near;
  Fd far;
};

inline Pair unix_pair(int type = SOCK_STREAM) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, type, 0, ends);
  return {Fd(ends[0]), Fd(ends[1])};
}

inline Pair pipe_pair() {
  int ends[2] = {-1, -1};
  EXPECT_EQ(pipe(ends), 0);
  return {Fd(ends[0]), Fd(ends[1])};
}

/// A socket on a free port of loopback.
struct Port {
  explicit Port(int type = SOCK_STREAM) : fd(socket(AF_INET, type, 0)) {
    socklen_t size = sizeof address;
    EXPECT_EQ(bind(fd, name(), size), 0);
    getsockname(fd, name(), &size);
  }
  sockaddr* name() { return reinterpret_cast<sockaddr*>(&address); }
  int connect_from(int client) { return connect(client, name(), sizeof address); }

  Fd fd;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

/// Its backlog is full, so a connect() waits until one is accepted.
struct FullPort : Port {
  FullPort() {
    listen(fd, 0);
    EXPECT_EQ(connect_from(queued), 0);
    pollfd entry{fd, POLLIN, 0};
    EXPECT_EQ(poll(&entry, 1, -1), 1);
  }

  Fd queued{socket(AF_INET, SOCK_STREAM, 0)};
};

inline Pair tcp_pair() {
  Port port;
  listen(port.fd, 1);
  Fd client(socket(AF_INET, SOCK_STREAM, 0));
  EXPECT_EQ(port.connect_from(client), 0);
  return {std::move(client), Fd(accept(port.fd, nullptr, nullptr))};
}

inline void put(int fd, std::string_view text) {
  EXPECT_EQ(write(fd, text.data(), text.size()), std::ssize(text));
}

/// One byte, or the negated errno.
inline int get(int fd) {
  char byte = 0;
  return read(fd, &byte, 1) < 0 ? -errno : byte;
}

}  // namespace ramie::test
