// What ends a wait for IO early: a deadline, cancellation or closing.

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include "src/io/descriptor.hpp"
#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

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

}  // namespace
}  // namespace ramie::test
