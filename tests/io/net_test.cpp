// Addresses, listening, dialling, UDP and Unix sockets. No name here makes the resolver ask a server.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "src/net/endpoint.hpp"
#include "src/net/socket.hpp"
#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

bool has_ipv6() { return net::listen("[::1]:0").has_value(); }

TEST(Address, IsReadAsPeopleTypeIt) {
  const std::pair<const char*, const char*> cases[] = {
      {"127.0.0.1:80", "127.0.0.1:80"},   {" 127.0.0.1 : 0080\r\n", "127.0.0.1:80"},
      {"[::1]:65535", "[::1]:65535"},     {"[0:0::1]:https", "[::1]:443"},
      {"0.0.0.0:HTTP", "0.0.0.0:80"},     {"[::ffff:127.0.0.2]:1", "127.0.0.2:1"},
      {"[fe80::1%1]:0", "[fe80::1%1]:0"},
  };
  for (const auto& [typed, meant] : cases) EXPECT_EQ(net::Address::parse(typed)->to_string(), meant);
}

TEST(Address, AMistakeIsNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "missing port"},
      {"localhost", "missing port"},
      {"127.0.0.1:", "missing port"},
      {"[::1]", "missing port"},
      {"8080", "only a port"},
      {"localhost:65536", "0 to 65535"},
      {"localhost:99999999999999999999", "0 to 65535"},
      {"localhost:-1", "0 to 65535"},
      {"localhost:80x", "0 to 65535"},
      {"localhost:nosuchservice", "unknown port name"},
      {"http://localhost:80/", "URL"},
      {"::1:80", "brackets"},
      {"[::1:80", "brackets"},
      {"[::1]80", "brackets"},
      {"[]:0", "invalid host"},
      {"[ ]:0", "invalid host"},
      {"[::g]:80", "invalid host"},
      {"127.0.0.256:80", "invalid host"},
      {"127.0.1:80", "invalid host"},
      {"local host:80", "invalid host"},
      {std::string("127.0.0.1\0x:80", 14), "invalid host"},
      {std::string(300, 'a') + ":80", "invalid host"},
  };
  for (const auto& [typed, cause] : cases) {
    const std::error_code error = net::Address::parse(typed).error();
    ASSERT_TRUE(contains(error.message(), cause)) << typed << ": " << error.message();
    ASSERT_FALSE(detail::parse_endpoint(typed, detail::PortIs::required)) << typed;
    EXPECT_EQ(error, std::errc::invalid_argument);
    EXPECT_EQ(net::listen(typed).error(), error);
    EXPECT_EQ(net::dial(typed).error(), error);
  }
}

TEST(Resolve, NumbersAndLocalhostNeedNoLookup) {
  EXPECT_EQ(net::resolve("::1")->at(0).to_string(), "[::1]:0");
  EXPECT_EQ(net::resolve("127.0.0.1:80")->at(0).to_string(), "127.0.0.1:80");
  EXPECT_EQ(net::resolve("LocalHost")->at(0).host(), "127.0.0.1");
  EXPECT_EQ(net::resolve("").error(), IoError::bad_host);
}

TEST(Resolve, TheSystemsResolverServesFibersAndThreads) {
  const auto finds_loopback = [] { return detail::look_up("localhost")->at(0).is_loopback(); };
  EXPECT_TRUE(finds_loopback());
  run([&] {
    std::vector<Task<bool>> lookups(20);
    for (Task<bool>& lookup : lookups) lookup = spawn(finds_loopback);
    for (Task<bool>& lookup : lookups) EXPECT_TRUE(lookup.join());
    // Some of these give up while their lookup is still going on.
    for (auto patience = 0us; patience < 200us; patience += 20us) {
      EXPECT_TRUE(with_timeout(patience, finds_loopback).value_or(true));
    }
  });
}

TEST(Tcp, BothEndsKnowTheirAddressesAndHaveNoDelay) {
  run([] {
    for (const std::string host : {"localhost", "127.0.0.1", has_ipv6() ? "[::1]" : "127.0.0.2"}) {
      const auto listener = *net::listen(host + ":0");
      const auto client = *net::dial(host + ':' + std::to_string(listener.local_address().port()));
      const auto server = *listener.accept();
      EXPECT_TRUE(client.remote_address() == listener.local_address());
      EXPECT_TRUE(server.remote_address() == client.local_address());
      EXPECT_EQ(*client.option(IPPROTO_TCP, TCP_NODELAY), 1);
      EXPECT_EQ(*server.option(IPPROTO_TCP, TCP_NODELAY), 1);
    }
  });
}

TEST(Tcp, NoHostMeansEveryInterfaceToListenAndThisMachineToDial) {
  EXPECT_TRUE(detail::address_to_bind(":8080")->is_unspecified());
  const auto listener = *net::listen("127.0.0.1:0");
  const std::string port = std::to_string(listener.local_address().port());
  for (const char* host : {":", "0.0.0.0:", "[::]:"}) EXPECT_TRUE(net::dial(host + port)) << host;
}

// Shown step by step, since a test listens only on loopback.
TEST(Tcp, NoHostMeansBothFamiliesToListen) {
  if (!has_ipv6()) GTEST_SKIP() << "this machine has no ::1";
  EXPECT_EQ(detail::address_to_bind(":8080")->to_string(), "[::]:8080");

  // A bind to ::1 that succeeded would make the socket IPv6-only again.
  const auto taken = *net::listen("[::1]:0");
  const detail::DescriptorRef socket = *detail::open_socket(AF_INET6, SOCK_STREAM);
  detail::set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 1).value();
  EXPECT_EQ(detail::bind_socket(socket, taken.local_address()).error(), std::errc::address_in_use);
  EXPECT_EQ(*detail::get_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY), 0);
}

TEST(Tcp, OptionsReachTheKernel) {
  const Link link = connected();
  EXPECT_EQ(*link.server.option(SOL_SOCKET, SO_KEEPALIVE), 1);
  link.server.set_keep_alive(std::nullopt).value();
  EXPECT_EQ(*link.server.option(SOL_SOCKET, SO_KEEPALIVE), 0);
  link.client.set_keep_alive(2min).value();
  EXPECT_EQ(*link.client.option(IPPROTO_TCP, TCP_KEEPIDLE), 120);
  link.client.set_no_delay(false).value();
  EXPECT_EQ(*link.client.option(IPPROTO_TCP, TCP_NODELAY), 0);
  EXPECT_EQ(link.client.set_option(SOL_SOCKET, -1, 0).error(), std::errc::no_protocol_option);

  const auto first = *net::listen("127.0.0.1:0", {.reuse_port = true});
  EXPECT_TRUE(net::listen(first.local_address(), {.reuse_port = true}));
}

TEST(Tcp, APortInUseIsFreeAsSoonAsCloseReturns) {
  run([] {
    const auto listener = *net::listen("127.0.0.1:0");
    const std::string address = listener.local_address().to_string();
    EXPECT_EQ(net::listen(address).error(), std::errc::address_in_use);
    auto acceptor = spawn_waiting([&] { return listener.accept().error(); });
    listener.close();
    EXPECT_TRUE(net::listen(address));
    EXPECT_EQ(acceptor.join(), Error::closed);
  });
}

/// Calls `in_child` in a forked child, on a listener at which the parent is waiting.
void expect_listener_to_survive(auto in_child) {
  run([&] {
    const auto listener = *net::listen("127.0.0.1:0");
    auto acceptor = spawn_waiting([&] { return listener.accept(); });
    const pid_t child = fork();
    if (child == 0) _exit(in_child(listener) ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(net::dial(listener.local_address()));
    EXPECT_TRUE(acceptor.join());
  });
}

TEST(Tcp, AForkedChildThatClosesAListenerLeavesTheParentsWorking) {
  expect_listener_to_survive([](const net::TcpListener& listener) { return listener.close(); });
}

TEST(Tcp, AForkedChildThatTakesOverAListenerLeavesTheParentsWorking) {
  expect_listener_to_survive(
      [](const net::TcpListener& listener) { return PollFd::adopt(listener.native_handle()); });
}

TEST(Tcp, RunningOutOfDescriptorsLosesNoConnection) {
  run([] {
    const auto listener = *net::listen("127.0.0.1:0");
    const auto client = *net::dial(listener.local_address());
    client.write("patient\n").value();
    listener.wait_readable().value();

    std::optional<NoFreeDescriptors> shortage(std::in_place);
    const std::error_code errors[] = {listener.accept().error(), net::dial(listener.local_address()).error(),
                                      net::listen("localhost:0").error(), File::open("/dev/null").error(),
                                      PollFd::pipe().error()};
    shortage.reset();

    for (const std::error_code error : errors) EXPECT_EQ(error, std::errc::too_many_files_open);
    EXPECT_EQ(*listener.accept()->read_line(), "patient");
  });
}

TEST(Dial, NamesARefusalAndATimeout) {
  run([] {
    const RefusingAddress refusing;
    const DeadAddress dead;
    EXPECT_EQ(net::dial(refusing.address.to_string()).error(), std::errc::connection_refused);
    EXPECT_EQ(net::dial(std::vector{refusing.address, refusing.address}).error(),
              std::errc::connection_refused);
    EXPECT_EQ(net::dial(dead.address.to_string(), 5ms).error(), Error::timed_out);
  });
}

TEST(Dial, DoesNotWaitOutADeadAddress) {
  const RefusingAddress refusing;
  const DeadAddress dead;
  const auto live = *net::listen("127.0.0.1:0");
  const auto race = [&] {
    return net::dial(std::vector{refusing.address, dead.address, live.local_address()})->remote_address();
  };
  const auto before = count_entries("/proc/self/fd");
  {
    Runtime runtime;
    auto on_fiber = runtime.spawn(race);
    EXPECT_TRUE(race() == live.local_address());
    EXPECT_TRUE(on_fiber.join() == live.local_address());
  }
  EXPECT_EQ(count_entries("/proc/self/fd"), before);
}

TEST(Dial, AnAddressThatAnswersLateStillWins) {
  run([] {
    const RefusingAddress refusing;
    const DeadAddress slow;
    auto alone = spawn_waiting([&] { return net::dial(slow.address); });
    auto raced = spawn_waiting([&] { return net::dial(std::vector{slow.address, refusing.address}); });
    // The kernel sends the SYNs again after a second.
    ASSERT_EQ(listen(slow.listener.native_handle(), 10), 0);
    EXPECT_TRUE(alone.join());
    EXPECT_TRUE(raced.join());
  });
}

TEST(Udp, KeepsBoundariesAndSaysWhoSentWhat) {
  run([] {
    const auto server = *net::UdpSocket::bind("localhost:0");
    const auto client = *net::UdpSocket::connect(server.local_address().to_string());
    char buffer[4];
    client.send("").value();
    client.send("too long").value();
    EXPECT_EQ(server.recv_from(buffer)->size, 0U);
    const net::Datagram datagram = *server.recv_from(buffer);
    EXPECT_TRUE(datagram.truncated && datagram.size == 4 && datagram.from == client.local_address());
    server.send_to("ok", datagram.from).value();
    server.send_to("again", datagram.from.to_string()).value();
    EXPECT_EQ(*client.recv(buffer), 2U);
    EXPECT_EQ(*client.recv(buffer), 4U);
    EXPECT_EQ(client.send(std::string(70'000, 'x')).error(), std::errc::message_size);
  });
}

TEST(Udp, EveryDatagramOfABurstIsRead) {
  run([] {
    const auto server = *net::UdpSocket::bind("127.0.0.1:0");
    const auto client = *net::UdpSocket::connect(server.local_address().to_string());
    constexpr int burst = 50;  // Fits in the kernel's buffer, which would drop the rest.
    const Chan<int> seen(burst);
    std::vector<Task<void>> readers(3);
    for (Task<void>& reader : readers) {
      reader = spawn([&] {
        for (char number[1]; server.recv(number); yield()) seen.send(number[0]);
      });
    }
    for (int round = 0; round < 20; ++round) {
      for (char number = 1; number <= burst; ++number) client.send({&number, 1}).value();
      int sum = 0;
      for (int i = 0; i < burst; ++i) sum += seen.recv().value_or(0);
      EXPECT_EQ(sum, burst * (burst + 1) / 2);
    }
  });
}

TEST(Unix, AListenerOwnsItsFile) {
  run([] {
    const TemporaryDirectory directory;
    const std::string path = directory / "socket";
    const auto listener = *net::UnixListener::listen(path);
    EXPECT_EQ(net::UnixListener::listen(path).error(), std::errc::address_in_use);
    auto server = spawn_waiting([&] { return *listener.accept()->read_all(); });
    net::UnixStream::connect(path)->write("hello").value();
    EXPECT_EQ(server.join(), "hello");
    listener.close();
    EXPECT_EQ(net::UnixStream::connect(path).error(), std::errc::no_such_file_or_directory);
    EXPECT_EQ(net::UnixListener::listen(directory / std::string(200, 'x')).error(),
              std::errc::filename_too_long);
  });
}

TEST(Unix, AListenerRemovesItsFileAfterAChangeOfDirectory) {
  const TemporaryDirectory directory;
  const std::filesystem::path usual = std::filesystem::current_path();
  std::filesystem::current_path(directory.path);
  const auto listener = net::UnixListener::listen("socket");
  std::filesystem::current_path(usual);
  EXPECT_TRUE(std::filesystem::exists(directory / "socket"));
  listener->close();
  EXPECT_FALSE(std::filesystem::exists(directory / "socket"));
}

TEST(Unix, ConnectWaitsForRoomInTheBacklog) {
  run([] {
    const TemporaryDirectory directory;
    const std::string name = '@' + directory.path;
    const auto listener = *net::UnixListener::listen(name);
    ASSERT_EQ(listen(listener.native_handle(), 0), 0);
    const auto first = *net::UnixStream::connect(name);
    EXPECT_EQ(with_timeout(3ms, [&] { return net::UnixStream::connect(name); }).error(), Error::timed_out);
    auto second = spawn_waiting([&] { return net::UnixStream::connect(name); });
    EXPECT_TRUE(listener.accept());
    EXPECT_TRUE(second.join());
  });
}

}  // namespace
}  // namespace ramie::test
