// Streams among busy fibers, on plain threads and across runtimes.

#include <atomic>
#include <thread>

#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

TEST(Fairness, AStreamThatIsAlwaysReadyLetsOthersRun) {
  run({.procs = 1}, [] {
    const Link busy = connected();
    constexpr int available = 20'000;
    busy.client.write(std::string(available, 'x')).value();
    std::atomic<int> reads = 0;
    std::atomic<int> turns = 0;
    const auto other = spawn([&] {
      for (;; yield()) ++turns;
    });
    for (char byte[1]; reads < available; ++reads) busy.server.read(byte).value();
    EXPECT_GT(turns, available / 200);  // The monitor alone would give a handful.
  });
}

TEST(Fairness, ABusyConnectionDoesNotStarveAQuietOne) {
  run({.procs = 1}, [] {
    const auto zeros = *File::open("/dev/zero");
    const auto hog = spawn([&] {
      for (char buffer[64];;) zeros.read(buffer).value();
    });
    const Link link = connected();
    const auto echo = spawn([&] { return link.server.copy_to(link.server); });
    for (int i = 0; i < 20; ++i) {
      link.client.write("ping\n").value();
      EXPECT_EQ(*link.client.read_line(), "ping");
    }
  });
}

TEST(Threads, PlainThreadsNeedNoRuntime) {
  const Link link = connected();
  link.server.set_read_deadline(2ms);
  EXPECT_EQ(link.server.read_line().error(), Error::timed_out);
  link.server.set_read_deadline(no_deadline);
  EXPECT_EQ(with_timeout(2ms, [&] { return link.server.read_line(); }).error(), Error::timed_out);

  std::thread echo([&] { EXPECT_EQ(link.server.copy_to(link.server).error(), Error::closed); });
  for (int i = 0; i < 50; ++i) {
    link.client.write("ping\n").value();
    EXPECT_EQ(*link.client.read_line(), "ping");
  }
  link.server.close();
  echo.join();
}

TEST(Threads, APlainThreadWaitsWithNoDescriptorToSpare) {
  if (under_asan) GTEST_SKIP() << "UndefinedBehaviorSanitizer needs a pipe for its checks";
  const Link link = connected();
  std::jthread peer([&] {
    EXPECT_EQ(link.client.read_line().value_or(""), "now");
    sleep_for(15ms);
    link.client.write("late\n").value();
    EXPECT_EQ(link.client.read_line().value_or(""), "got it");
    sleep_for(2ms);
    link.server.close();
  });
  const NoFreeDescriptors shortage;
  EXPECT_TRUE(with_timeout(15ms, [&] { return link.server.read_line(); }).error() == Error::timed_out);
  link.server.write("now\n").value();
  EXPECT_EQ(link.server.read_line().value_or(""), "late");
  link.server.write("got it\n").value();
  EXPECT_TRUE(link.server.read_line().error() == Error::closed);
}

TEST(Threads, AConnectionPassesBetweenRuntimesAndOutlivesThem) {
  const Link link = connected();
  Runtime far({.procs = 1});
  const auto echo = far.spawn([&] { return link.server.copy_to(link.server); });
  const auto ask = [&] {
    link.client.write("ping\n").value();
    return *link.client.read_line();
  };
  for (int round = 0; round < 3; ++round) {
    Runtime near({.procs = 1});
    for (int i = 0; i < 5; ++i) EXPECT_EQ(near.run(ask) + far.run(ask) + ask(), "pingpingping");
  }
}

TEST(Threads, ManyCompactFibersEchoAtOnce) {
  run([] {
    const auto listener = *net::listen("127.0.0.1:0");
    const auto server = spawn([&] {
      while (auto accepted = listener.accept()) {
        go({.compact = true}, [peer = std::move(*accepted)] {
          char buffer[100];
          while (auto count = peer.read(buffer)) peer.write({buffer, *count}).value();
        });
      }
    });
    std::vector<Task<bool>> clients(scaled(100));
    for (Task<bool>& client : clients) {
      client = spawn([&] {
        const auto peer = *net::dial(listener.local_address());
        for (std::size_t size = 1; size < 400; size += 11) {
          std::string reply(size, ' ');
          if (!peer.write(pattern(size)) || !peer.read_exact(reply) || reply != pattern(size)) return false;
        }
        return true;
      });
    }
    for (Task<bool>& client : clients) EXPECT_TRUE(client.join());
  });
}

}  // namespace
}  // namespace ramie::test
