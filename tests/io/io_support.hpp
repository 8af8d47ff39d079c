#pragma once

#include <sys/resource.h>
#include <sys/socket.h>

#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include "tests/support/support.hpp"

namespace ramie::test {

/// Both ends of a loopback connection.
struct Link {
  net::TcpStream client;
  net::TcpStream server;
};

inline Link connected() {
  const net::TcpListener listener = net::listen("127.0.0.1:0").value();
  net::TcpStream client = net::dial(listener.local_address()).value();
  return {std::move(client), listener.accept().value()};
}

/// A connection whose kernel buffers a write of `more_than_fits` overflows.
inline Link narrow() {
  Link link = connected();
  link.client.set_send_buffer(65'536).value();
  link.server.set_receive_buffer(131'072).value();
  return link;
}

inline constexpr std::size_t more_than_fits = 2'000'000;

/// Text in which a lost, repeated or misplaced stretch shows.
inline std::string pattern(std::size_t size) {
  std::string text;
  for (int i = 0; text.size() < size; ++i) text += std::to_string(i) + ' ';
  text.resize(size);
  return text;
}

/// Two connections, with a fiber that copies from the first to the second.
struct Relay {
  /// Sends enough to make the copy a bulk one.
  Relay() {
    const std::string sent = pattern(more_than_fits);
    auto writer = spawn([&] { in.client.write(sent).value(); });
    std::string got(sent.size(), '\0');
    out.server.read_exact(got).value();
    EXPECT_TRUE(got == sent);
    writer.join();
  }

  Link in = connected();
  Link out = narrow();
  Task<Result<std::size_t>> copier = spawn([this] { return in.server.copy_to(out.client); });
};

/// Starts `f` and gives it time to reach its wait. A test must also pass if it has not.
auto spawn_waiting(auto f) {
  auto task = spawn(std::move(f));
  sleep_for(2ms);
  return task;
}

/// A loopback address that answers no attempt to connect, because its backlog is full.
struct DeadAddress {
  DeadAddress() {
    queued = net::dial(address).value();
    listener.wait_readable().value();
  }

  net::TcpListener listener = net::listen("127.0.0.1:0", {.backlog = 0}).value();
  net::Address address = listener.local_address();
  net::TcpStream queued;
};

/// A loopback address that refuses connections: its port is ours, but nothing listens there.
struct RefusingAddress {
  Link link = connected();
  net::Address address = link.client.local_address();
};

/// While it lives, the process can open nothing.
class NoFreeDescriptors {
 public:
  NoFreeDescriptors() {
    getrlimit(RLIMIT_NOFILE, &usual_);
    const rlimit none{.rlim_cur = 3, .rlim_max = usual_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
  }
  NoFreeDescriptors(const NoFreeDescriptors&) = delete;
  NoFreeDescriptors& operator=(const NoFreeDescriptors&) = delete;
  ~NoFreeDescriptors() { setrlimit(RLIMIT_NOFILE, &usual_); }

 private:
  rlimit usual_{};
};

struct TemporaryDirectory {
  TemporaryDirectory() { EXPECT_NE(mkdtemp(path.data()), nullptr); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(path); }

  std::string operator/(const std::string& name) const { return path + '/' + name; }

  std::string path = std::filesystem::temp_directory_path() / "ramie-XXXXXX";
};

/// The descriptors or threads of this process.
inline std::ptrdiff_t count_entries(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

}  // namespace ramie::test
