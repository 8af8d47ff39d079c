// Reading, writing, deadlines, cancellation and closing, which every kind of stream shares.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <optional>
#include <random>
#include <thread>

#include "src/io/descriptor.hpp"
#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

TEST(Stream, TakesEveryKindOfBuffer) {
  run([] {
    const auto [client, server] = connected();
    char text[2] = {'c', '\0'};
    const char* pointer = "d";
    client.write("a").value();
    client.write(std::string("b")).value();
    client.write(text).value();
    client.write(pointer).value();
    client.write(std::vector{std::byte{'e'}}).value();
    client.write(std::span(text, 1)).value();
    client.write({pointer, 1}).value();
    client.write({"f", std::string_view(), std::array<unsigned char, 1>{'g'}}).value();
    EXPECT_EQ(*client.write(""), 0U);
    client.close();

    std::array<std::byte, 1> first{};
    std::string second(2, ' ');
    EXPECT_EQ(*server.read(std::span<char>()), 0U);
    EXPECT_EQ(*server.read(first), 1U);
    EXPECT_EQ(*server.read_exact(second), 2U);
    EXPECT_EQ(second + *server.read_all(), std::string("bc\0decdfg", 9));
    EXPECT_EQ(server.read(text).error(), Error::eof);
  });
}

TEST(Stream, ASlowReaderGetsEveryByteOfAVectoredWrite) {
  run([] {
    const Link link = narrow();
    const std::string sent = pattern(more_than_fits);
    std::mt19937 random(1);
    std::vector<Bytes> parts;
    for (std::string_view rest = sent; !rest.empty(); rest.remove_prefix(parts.back().size())) {
      parts.emplace_back(rest.substr(0, random() % 3 == 0 ? 0 : random() % 3000));
    }
    auto writer = spawn([&] { return link.client.write(parts); });
    std::string received(sent.size(), ' ');
    for (std::size_t size = 0; size < sent.size(); sleep_for(100us)) {
      size +=
          *link.server.read(std::span(received).subspan(size).first(std::min(sent.size() - size, 30'000UL)));
    }
    EXPECT_EQ(*writer.join(), sent.size());
    EXPECT_TRUE(received == sent);
  });
}

TEST(Stream, WritesNeverInterleave) {
  run([] {
    const Link link = narrow();
    constexpr std::size_t size = 300'000;
    std::vector<Task<std::size_t>> writers;
    for (char c = 'a'; c < 'i'; ++c) {
      writers.push_back(spawn([&link, c] { return *link.client.write(std::string(size, c)); }));
    }
    std::string block(size, ' ');
    for (std::size_t i = 0; i < writers.size(); ++i) {
      link.server.read_exact(block).value();
      EXPECT_EQ(block.find_first_not_of(block[0]), block.npos);
    }
    for (auto& writer : writers) EXPECT_EQ(writer.join(), size);
  });
}

TEST(Stream, AnEndThatComesWithTheDataIsSeen) {
  run([] {
    for (int round = 0; round < 100; ++round) {
      const Link link = connected();
      auto reader = spawn([&] { return *link.server.read_all(); });
      if (round % 2 == 0) sleep_for(100us);
      link.client.write("last words").value();
      link.client.shutdown_write();
      EXPECT_EQ(reader.join(), "last words");
    }
  });
}

TEST(Stream, DataAfterAnUrgentByteIsSeen) {
  run([] {
    const Link link = connected();
    std::string text(4, ' ');
    auto reader = spawn_waiting([&] { return link.server.read_exact(text); });
    link.client.write("ab").value();
    EXPECT_EQ(send(link.client.native_handle(), "!", 1, MSG_OOB), 1);
    link.client.write("cd").value();
    reader.join().value();
    EXPECT_EQ(text, "abcd");
  });
}

TEST(Stream, AHalfClosedConnectionStillCarriesTheReply) {
  run([] {
    const Link link = narrow();
    const std::string sent = pattern(more_than_fits);
    auto echo = spawn([&] {
      EXPECT_EQ(*link.server.copy_to(link.server), sent.size());
      link.server.close();
    });
    auto reply = spawn([&] { return *link.client.read_all(); });
    link.client.write(sent).value();
    link.client.shutdown_write().value();
    EXPECT_EQ(link.client.write("more").error(), std::errc::broken_pipe);
    EXPECT_TRUE(reply.join() == sent);
    echo.join();
  });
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

TEST(Copy, CarriesBulkPastAnUrgentByteToTheEndAndLeavesNoDescriptor) {
  run([] {
    const auto before = count_entries("/proc/self/fd");
    {
      Relay relay;
      EXPECT_EQ(send(relay.in.client.native_handle(), "a!", 2, MSG_OOB), 2);
      relay.in.client.write("b").value();
      relay.in.client.close();
      EXPECT_EQ(*relay.copier.join(), more_than_fits + 2);
      relay.out.client.close();
      EXPECT_EQ(*relay.out.server.read_all(), "ab");
    }
    EXPECT_EQ(count_entries("/proc/self/fd"), before);
  });
}

TEST(Copy, ABrokenDestinationIsAnErrorAndRaisesNoSignal) {
  run([] {
    Relay relay;
    relay.out.client.shutdown_write().value();
    relay.in.client.write("more").value();
    EXPECT_EQ(relay.copier.join().error(), std::errc::broken_pipe);
  });
}

TEST(Stream, AResetIsAnErrorForReaderAndWriterAndRaisesNoSignal) {
  run([] {
    const Link reading = connected();
    auto reader = spawn_waiting([&] { return reading.client.read_line().error(); });
    reading.server.abort();
    EXPECT_EQ(reader.join(), std::errc::connection_reset);
    EXPECT_EQ(reading.client.write({"a", "b"}).error(), std::errc::broken_pipe);

    const Link writing = narrow();
    auto writer = spawn_waiting([&] { return writing.client.write(pattern(more_than_fits)).error(); });
    writing.server.abort();
    const std::error_code error = writer.join();
    EXPECT_TRUE(error == std::errc::connection_reset || error == std::errc::broken_pipe);
  });
}

TEST(Stream, AFailedReadExactLosesNothing) {
  // A small buffer is filled by reading ahead, and a large one in place.
  for (const std::size_t size : {8, 8000})
    run([size] {
      const Link link = connected();
      std::string text(size, ' ');
      link.client.write("ab").value();
      EXPECT_EQ(with_timeout(5ms, [&] { return link.server.read_exact(text); }).error(), Error::timed_out);
      link.client.write("cd").value();
      link.server.set_read_deadline(5ms);
      EXPECT_EQ(link.server.read_exact(text).error(), Error::timed_out);
      link.server.set_read_deadline(no_deadline);
      link.client.write("ef").value();
      link.client.close();
      EXPECT_EQ(link.server.read_exact(text).error(), Error::eof);
      EXPECT_EQ(*link.server.read_all(), "abcdef");
    });
}

TEST(Stream, LinesComeWholeHoweverTheyAreCut) {
  run([] {
    std::mt19937 random(2);
    std::vector<std::string> lines;
    std::string text;
    for (int i = 0; i < 300; ++i) {
      lines.push_back(pattern(i % 100 == 50 ? 100'000 : random() % 700));
      text += lines.back() + (i % 2 == 0 ? "\n" : "\r\n");
    }
    text += lines.emplace_back("no ending");
    const Link link = connected();
    auto writer = spawn([&] {
      for (std::string_view rest = text; !rest.empty(); yield()) {
        rest.remove_prefix(*link.client.write(rest.substr(0, 1 + random() % 900)));
      }
      link.client.close();
    });
    std::vector<std::string> received;
    while (auto line = link.server.read_line()) received.push_back(*line);
    EXPECT_TRUE(received == lines);
    writer.join();
  });
}

TEST(Stream, InputPastItsLimitIsRefusedAtOnceAndKept) {
  run([] {
    const Link link = connected();
    link.client.write("1234\r\n12345").value();
    EXPECT_EQ(*link.server.read_line(4), "1234");
    EXPECT_EQ(link.server.read_line(4).error(), IoError::line_too_long);
    EXPECT_EQ(link.server.read_all(4).error(), IoError::input_too_long);
    link.server.wait_readable().value();
    link.client.close();
    EXPECT_EQ(*link.server.read_all(5), "12345");
  });
}

TEST(Deadline, ReachesAWaitInProgressAndCanBeLifted) {
  run([] {
    const Link link = connected();
    auto first = spawn_waiting([&] { return link.server.read_line().error(); });
    auto queued = spawn_waiting([&] { return link.server.read_line().error(); });
    const Clock::time_point deadline = Clock::now() + 5ms;
    link.server.set_deadline(deadline);
    EXPECT_EQ(first.join(), Error::timed_out);
    EXPECT_EQ(queued.join(), std::errc::timed_out);
    EXPECT_GE(Clock::now(), deadline);

    link.client.write("late\n").value();
    EXPECT_EQ(link.server.read_line().error(), Error::timed_out);
    EXPECT_EQ(link.server.write("x").error(), Error::timed_out);
    link.server.set_deadline(no_deadline);
    EXPECT_EQ(*link.server.read_line(), "late");
    link.server.write("got it\n").value();
  });
}

TEST(Deadline, AWriteThatIsCutShortSaysHowMuchWentOut) {
  run([] {
    const std::string sent = pattern(more_than_fits);
    for (const bool by_scope : {false, true}) {
      const Link link = narrow();
      link.client.write("earlier").value();
      if (!by_scope) link.client.set_write_deadline(10ms);
      const auto result = with_timeout(by_scope ? 10ms : 1h, [&] { return link.client.write(sent); });
      EXPECT_EQ(result.error(), Error::timed_out);
      link.client.close();
      EXPECT_TRUE(*link.server.read_all() == "earlier" + sent.substr(0, link.client.bytes_written()));
    }
  });
}

TEST(Cancellation, ReachesEveryWait) {
  run([] {
    const Link link = narrow();
    const auto listener = *net::listen("127.0.0.1:0");
    const auto udp = *net::UdpSocket::bind("127.0.0.1:0");
    const auto pipe = *PollFd::pipe();
    const DeadAddress dead;
    const std::string big = pattern(more_than_fits);
    char buffer[8];
    const auto stops = [](auto wait) { return with_timeout(3ms, wait).error() == Error::timed_out; };

    EXPECT_TRUE(stops([&] { return link.client.read(buffer); }));
    EXPECT_TRUE(stops([&] { return link.client.wait_readable(); }));
    EXPECT_TRUE(stops([&] { return listener.accept(); }));
    EXPECT_TRUE(stops([&] { return udp.recv_from(buffer); }));
    EXPECT_TRUE(stops([&] { return pipe.first.read_line(); }));
    EXPECT_TRUE(stops([&] { return pipe.second.write(big); }));
    EXPECT_TRUE(stops([&] { return net::dial(dead.address); }));
    EXPECT_TRUE(stops([&] { return net::dial(std::vector{dead.address, dead.address}); }));

    auto writer = spawn([&] { return link.client.write(big); });
    link.server.wait_readable().value();
    EXPECT_TRUE(stops([&] { return link.client.write("queued behind the writer"); }));
    writer.cancel();
    EXPECT_THROW(static_cast<void>(writer.join()), TaskCancelled);
  });
}

TEST(Cancellation, ComesBeforeIoThatWouldSucceedAndTakesNothing) {
  run([] {
    const Link link = connected();
    link.client.write("kept\n").value();
    EXPECT_EQ(with_timeout(0s, [&] { return link.server.read_line(); }).error(), Error::timed_out);
    EXPECT_EQ(*link.server.read_line(), "kept");
  });
}

TEST(Cancellation, ShutdownUnwindsFibersInIoAndLeavesNoDescriptor) {
  const auto before = count_entries("/proc/self/fd");
  run([] {
    Link link = connected();
    go([peer = std::move(link.client)] { static_cast<void>(peer.read_all()); });
    go([peer = std::move(link.server)] { static_cast<void>(peer.read_all()); });
    go([] { static_cast<void>(net::listen("127.0.0.1:0")->accept()); });
    sleep_for(2ms);
  });
  EXPECT_EQ(count_entries("/proc/self/fd"), before);
}

TEST(Close, WakesEveryWaiter) {
  run([] {
    const Link link = narrow();
    std::vector<Task<std::error_code>> waiters;
    for (int i = 0; i < 3; ++i) {
      waiters.push_back(spawn_waiting([&] { return link.client.read_line().error(); }));
      waiters.push_back(
          spawn_waiting([&] { return link.client.write(std::string(more_than_fits, 'x')).error(); }));
    }
    EXPECT_TRUE(link.client.close());
    for (auto& waiter : waiters) EXPECT_EQ(waiter.join(), Error::closed);
    EXPECT_TRUE(link.client.close());
    EXPECT_EQ(link.client.native_handle(), -1);
    EXPECT_EQ(link.client.set_no_delay(true).error(), Error::closed);
  });
}

TEST(Close, AWaiterNeverGetsTheDataOfTheNumbersNextHolder) {
  run([] {
    int reuses = 0;
    for (int round = 0; round < 200; ++round) {
      const auto old = *net::UnixStream::pair();
      auto waiter = spawn([&] { return old.first.read_line(); });
      if (round % 2 == 0) sleep_for(50us);
      const int number = old.first.native_handle();
      old.first.close();
      const auto fresh = *net::UnixStream::pair();
      reuses += fresh.first.native_handle() == number ? 1 : 0;
      auto reader = spawn([&] { return *fresh.first.read_line(); });
      fresh.second.write("new\n").value();
      EXPECT_EQ(waiter.join().error(), Error::closed);
      EXPECT_EQ(reader.join(), "new");
    }
    EXPECT_GT(reuses, 0);
  });
}

TEST(Close, AHandleMayBeMovedOrDestroyedUnderAWaiter) {
  run([] {
    Link link = narrow();
    auto handle = std::make_unique<net::TcpStream>(std::move(link.client));
    auto writer =
        spawn([peer = handle.get()] { return peer->write(std::string(more_than_fits, 'x')).error(); });
    link.server.wait_readable().value();
    handle->set_write_deadline(1h);  // Takes the lock that the writer took, which TSan can see.
    net::TcpStream moved = std::move(*handle);
    EXPECT_EQ(handle->write("x").error(), Error::closed);
    handle.reset();
    moved = {};
    EXPECT_EQ(writer.join(), Error::closed);
  });
}

TEST(Close, EveryConcurrentCallReturnsWithTheDescriptorClosed) {
  run({.procs = 1}, [] {
    const detail::DescriptorRef descriptor = *detail::Descriptor::adopt(socket(AF_UNIX, SOCK_STREAM, 0));
    TaskGroup group;
    const detail::Use call_in_progress(descriptor);
    for (int i = 0; i < 3; ++i) {
      Event closing;
      group.go([&] {
        closing.set();
        EXPECT_TRUE(descriptor->close());
        EXPECT_EQ(fcntl(descriptor->fd(), F_GETFD), -1);
      });
      closing.wait();
    }
  });
}

TEST(Close, DestroyingTheLastHandleEndsACopy) {
  run([] {
    Relay without_source;
    without_source.in.server = {};
    EXPECT_EQ(without_source.copier.join().error(), Error::closed);

    Relay without_sink;
    without_sink.out.client = {};
    EXPECT_EQ(*without_sink.out.server.read_all(), "");
    without_sink.in.client.write("more").value();
    EXPECT_EQ(without_sink.copier.join().error(), Error::closed);
  });
}

TEST(Close, ASharedConnectionLastsAsLongAsItsLastHandle) {
  run([] {
    Link link = connected();
    net::TcpStream second = link.client.share();
    link.client = {};
    second.write("still open").value();
    second = {};
    EXPECT_EQ(*link.server.read_all(), "still open");
  });
}

TEST(Close, ABorrowedDescriptorThatIsClosedUnseenLeavesNoStaleState) {
  run([] {
    for (int round = 0; round < 3; ++round) {
      int ends[2] = {};
      ASSERT_EQ(pipe2(ends, O_CLOEXEC), 0);
      const PollFd reader(ends[0]);
      EXPECT_EQ(std::fclose(fdopen(ends[0], "r")), 0);
      const auto other = *PollFd::pipe();
      auto first = spawn_waiting([&] { return *reader.read_all(); });
      auto second = spawn_waiting([&] { return *other.first.read_line(); });
      PollFd::adopt(ends[1])->write("old").value();
      other.second.write("new\n").value();
      EXPECT_EQ(first.join() + second.join(), "oldnew");
    }
  });
}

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
