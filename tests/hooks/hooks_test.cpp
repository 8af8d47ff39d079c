#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <functional>
#include <mutex>
#include <thread>

#include "tests/hooks/descriptors.hpp"
#include "tests/hooks/foreign/library.hpp"

namespace ramie::test {
namespace {

/// Enough quick exchanges for the hooks to stop asking the kernel about `near`.
void warm_up(int near, int far) {
  for (int i = 0; i < 5; ++i) {
    Task<int> reader = start([&] { return get(near); });
    put(far, "w");
    EXPECT_EQ(reader.join(), 'w');
  }
}

TEST(Hooks, NoSleepEndsEarly) {
  const timespec length{0, 20'000'000};
  const std::function<void()> sleeps[] = {[] { usleep(20'000); }, [&] { nanosleep(&length, nullptr); },
                                          [&] { clock_nanosleep(CLOCK_REALTIME, 0, &length, nullptr); },
                                          [] { poll(nullptr, 0, 20); },
                                          [] { std::this_thread::sleep_for(20ms); }};
  run(one_thread, [&] {
    const Task<unsigned> long_sleeper = start([] { return sleep(3600); });
    for (const auto& sleep : sleeps) {
      const auto before = Clock::now();
      sleep();
      EXPECT_GE(Clock::now() - before, 20ms);
    }
  });
}

TEST(Hooks, CancellationAndTimeoutsFailACallWithECANCELED) {
  run([] {
    const Pair pair = unix_pair();
    const Pair pipe = pipe_pair();
    Port port;
    listen(port.fd, 1);
    pollfd entry{pair.near, POLLIN, 0};
    char byte = 0;
    const timespec hour{3600, 0};
    while (send(pair.near, &hour, sizeof hour, MSG_DONTWAIT) > 0) continue;
    FullPort full;
    const Fd epoll(epoll_create1(0));
    epoll_event event{};
    const auto select_near = [&] {
      fd_set set{};
      FD_SET(pair.near, &set);
      return ::select(pair.near + 1, &set, nullptr, nullptr, nullptr);
    };
    const std::function<long()> calls[] = {
        [&] { return read(pair.near, &byte, 1); },
        [&] { return read(pipe.near, &byte, 1); },
        [&] { return accept(port.fd, nullptr, nullptr); },
        [&] { return poll(&entry, 1, -1); },
        [&] { return write(pair.near, &byte, 1); },
        [&] { return send(pair.near, &byte, 1, 0); },
        [&] { return full.connect_from(Fd(socket(AF_INET, SOCK_STREAM, 0))); },
        select_near,
        [&] { return epoll_wait(epoll, &event, 1, -1); },
        [] { return usleep(3'600'000'000); },
        [&] { return nanosleep(&hour, nullptr); },
        [] { return sleep(3600) != 0 ? -1 : 0; }};
    for (const auto& call : calls) {
      const auto error = [&] { return call() == -1 ? errno : 0; };
      EXPECT_EQ(with_timeout(1ms, error).value(), ECANCELED);
      Task<int> task = spawn(error);
      sleep_for(1ms);
      task.cancel();
      EXPECT_EQ(task.join(), ECANCELED);
    }
  });
}

TEST(Hooks, AWaiterOnAClosedDescriptorNeverGetsTheNextOnesData) {
  if (under_tsan) GTEST_SKIP() << "ThreadSanitizer reports a close beside a read as a race";
  const std::function<void(int)> closes[] = {close, [](int fd) { std::fclose(fdopen(fd, "r")); },
                                             [](int fd) { close_range(fd, fd, 0); },
                                             [](int fd) { syscall(SYS_close, fd); }};
  run(one_thread, [&] {
    for (const auto& close_it : closes) {
      Pair old = unix_pair();
      const int number = old.near.release();
      Task<int> waiter = start([&] { return get(number); });
      close_it(number);
      const Pair fresh = unix_pair();
      ASSERT_EQ(fresh.near, number);
      Task<int> rightful = start([&] { return get(fresh.near); });
      put(fresh.far, "x");
      EXPECT_EQ(waiter.join(), -EBADF);
      EXPECT_EQ(rightful.join(), 'x');
    }
  });
}

TEST(Hooks, APollOnAClosedDescriptorNeverReportsOnTheNextOne) {
  if (under_tsan) GTEST_SKIP() << "ThreadSanitizer reports a close beside a poll as a race";
  run(one_thread, [] {
    Pair old = unix_pair();
    const int number = old.near;
    Task<int> poller = start([&] {
      pollfd entry{number, POLLIN, 0};
      return poll(&entry, 1, -1) == 1 ? entry.revents : -1;
    });
    Task<int> selector = start([&] {
      fd_set set{};
      FD_SET(number, &set);
      return ::select(number + 1, &set, nullptr, nullptr, nullptr) < 0 ? errno : 0;
    });
    old.near.reset();
    const Pair fresh = unix_pair();
    ASSERT_EQ(fresh.near, number);
    put(fresh.far, "x");
    EXPECT_EQ(poller.join(), POLLNVAL);
    EXPECT_EQ(selector.join(), EBADF);
  });
}

TEST(Hooks, ADescriptorClosedUnseenLeavesNoStaleState) {
  run(one_thread, [] {
    const Pair old = tcp_pair();
    warm_up(old.near, old.far);

    const Pair fresh = unix_pair();
    syscall(SYS_dup2, static_cast<int>(fresh.near), static_cast<int>(old.near));
    warm_up(old.near, fresh.far);

    const Pair non_blocking = unix_pair(SOCK_STREAM | SOCK_NONBLOCK);
    syscall(SYS_dup2, static_cast<int>(non_blocking.near), static_cast<int>(old.near));
    EXPECT_EQ(get(old.near), -EAGAIN);
  });
}

TEST(Hooks, AnUnchangedBlockingServerParks) {
  const auto serve_and_call = [] {
    constexpr int acceptors = 4;
    const int clients = acceptors * scaled(25);
    Port port;
    listen(port.fd, clients);
    std::atomic<int> echoed = 0;
    TaskGroup group;
    const auto echo = [](const Fd connection) {
      char buffer[64];
      for (ssize_t n = 0; (n = read(connection, buffer, sizeof buffer)) > 0;)
        put(connection, {buffer, static_cast<std::size_t>(n)});
    };
    for (int i = 0; i < acceptors; ++i) {
      group.go([&] {
        for (int j = 0; j < clients / acceptors; ++j)
          group.go([&, fd = accept(port.fd, nullptr, nullptr)] { echo(Fd(fd)); });
      });
    }
    for (int i = 0; i < clients; ++i) {
      group.go([&] {
        const Fd fd(socket(AF_INET, SOCK_STREAM, 0));
        ASSERT_EQ(port.connect_from(fd), 0);
        for (int round = 0; round < 20; ++round) {
          put(fd, "e");
          echoed += get(fd) == 'e' ? 1 : 0;
        }
      });
    }
    group.wait();
    EXPECT_EQ(echoed, 20 * clients);
  };
  run(serve_and_call);
  run(one_thread, serve_and_call);
}

// Not in the differential test, since each run takes the second after which the kernel tries again.
TEST(Hooks, AConnectParksUntilATcpBacklogHasRoom) {
  run(one_thread, [] {
    FullPort port;
    Task<int> client = start([&] { return port.connect_from(Fd(socket(AF_INET, SOCK_STREAM, 0))); });
    const Fd accepted(accept(port.fd, nullptr, nullptr));
    EXPECT_EQ(client.join(), 0);
  });
}

TEST(Hooks, EveryDatagramOfABurstIsRead) {
  run([] {
    constexpr int count = 500;
    const Pair pair = unix_pair(SOCK_DGRAM);
    Task<void> sender = spawn([&] {
      for (int i = 0; i < count; ++i) EXPECT_EQ(send(pair.far, &i, sizeof i, 0), ssize_t{sizeof i});
    });
    for (int i = 0; i < count; ++i) {
      int got[2] = {-1, -1};
      ASSERT_EQ(recv(pair.near, got, sizeof got, 0), ssize_t{sizeof i});
      ASSERT_EQ(got[0], i);
      yield();
    }
    sender.join();
  });
}

TEST(Hooks, ADatagramForAFullUnixQueueWaitsWithoutSpinning) {
  run(one_thread, [] {
    const Fd receiver(socket(AF_UNIX, SOCK_DGRAM, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    auto* name = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(receiver, name, sizeof address.sun_family), 0);  // The kernel picks a name.
    getsockname(receiver, name, &size);
    const auto send_one = [&](int flags) {
      return sendto(Fd(socket(AF_UNIX, SOCK_DGRAM, 0)), "x", 1, flags, name, size);
    };
    while (send_one(MSG_DONTWAIT) == 1) continue;

    Task<ssize_t> sender = start([&] { return send_one(0); });
    const std::clock_t before = std::clock();
    sleep_for(200ms);
    EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
    get(receiver);
    EXPECT_EQ(sender.join(), 1);
  });
}

TEST(Hooks, AFortifiedSharedLibraryIsHooked) {
  run(one_thread, [] {
    Pair pair = unix_pair();
    const Task<void> answerer = spawn([&] {
      while (get(pair.far) == '?') put(pair.far, "!");
    });
    EXPECT_EQ(foreign::receive_fortified(pair.near, 1), 5);
  });
}

TEST(Hooks, NameLookupsOverlap) {
  run([] {
    TaskGroup group;
    for (int i = 0; i < foreign::lookups_that_meet; ++i) {
      group.go([] {
        usleep(100);
        addrinfo* found = nullptr;
        ASSERT_EQ(getaddrinfo(foreign::meeting_place, nullptr, nullptr, &found), 0);
        freeaddrinfo(found);
      });
    }
  });
}

TEST(Hooks, ASignalHandlerBlocksInsteadOfSwitchingFibers) {
  if (under_tsan) GTEST_SKIP() << "ThreadSanitizer runs handlers when and how it chooses";
  for (const unsigned flags : {0U, unsigned{SA_NODEFER}, SA_RESETHAND, SA_NODEFER | SA_RESETHAND}) {
    struct sigaction action{};
    action.sa_handler = [](int) { usleep(2000); };
    action.sa_flags = static_cast<int>(flags);
    sigaction(SIGUSR1, &action, nullptr);
    run(one_thread, [&] {
      bool other_ran = false;
      const Task<void> other = spawn([&] { other_ran = true; });
      std::raise(SIGUSR1);
      EXPECT_FALSE(other_ran) << flags;
      while (!other_ran) usleep(1);  // Outside the handler it parks again.
    });
  }
  std::signal(SIGUSR1, SIG_DFL);
}

TEST(Hooks, ASignalHandlerBlocksEvenOnABusySocket) {
  if (under_tsan) GTEST_SKIP() << "ThreadSanitizer runs handlers when and how it chooses";
  const Pair pair = unix_pair();
  static int near = -1;
  near = pair.near;
  const timeval limit{.tv_usec = 60'000};
  setsockopt(near, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  std::signal(SIGUSR1, [](int) { get(near); });
  run(one_thread, [&] {
    Task<int> reader = start([] { return get(near); });
    put(pair.far, "c");
    reader.join();
    bool other_ran = false;
    const Task<void> other = spawn([&] { other_ran = true; });
    std::raise(SIGUSR1);
    EXPECT_FALSE(other_ran);
  });
  std::signal(SIGUSR1, SIG_DFL);
}

TEST(Hooks, AChildProcessSharesADescriptorAndDisturbsNothing) {
  run(one_thread, [] {
    const Pair pair = unix_pair();
    const Pair commands = unix_pair();
    Task<int> reader = start([&] { return get(pair.near); });
    const pid_t child = fork();
    if (child == 0) {
      close(pair.near);
      const auto byte = static_cast<char>(get(commands.near));
      _exit(write(pair.far, &byte, 1) == 1 ? 0 : 1);
    }
    usleep(2000);
    put(commands.far, "c");
    EXPECT_EQ(reader.join(), 'c');
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

TEST(Hooks, ASimulationSkipsSleepsAndRefusesIo) {
  simulate({.seed = 1}, [] {
    const auto before = Clock::now();
    EXPECT_EQ(sleep(3600), 0U);
    EXPECT_GE(Clock::now() - before, 1h);
    EXPECT_EQ(get(unix_pair().near), -ENOTSUP);
  });
}

[[noreturn]] void exit_with_hooked_calls_to_come() {
  struct Farewell {
    ~Farewell() {
      const std::lock_guard guard(mutex);
      const Pair pair = unix_pair();
      pollfd entry{pair.near, POLLIN, 0};
      if (usleep(100) == 0 && poll(&entry, 1, 1) == 0) put(STDERR_FILENO, "farewell");
    }
    std::mutex mutex;
  };
  static Farewell farewell;
  run([] {
    go([] { sleep(3600); });
    usleep(100);
    std::exit(3);  // NOLINT(concurrency-mt-unsafe)
  });
  std::abort();
}

TEST(Hooks, StaticDestructorsMayMakeHookedCallsAfterAnExitInAFiber) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_hooked_calls_to_come(), testing::ExitedWithCode(3), "farewell");
}

}  // namespace
}  // namespace ramie::test
