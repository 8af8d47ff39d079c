#include <unistd.h>

#include <csignal>
#include <stdexcept>

#include "tests/io/io_support.hpp"

namespace ramie::test {
namespace {

auto handler_of(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler;
}

TEST(Signals, ReachEveryChannelThatAskedForThem) {
  run([] {
    const Receiver<int> both = signals({SIGUSR1, SIGUSR2});
    const Receiver<int> second = signals({SIGUSR2});
    auto waiter = spawn_waiting([&] { return both.recv(); });
    kill(getpid(), SIGUSR1);
    EXPECT_EQ(waiter.join(), SIGUSR1);
    kill(getpid(), SIGUSR2);
    EXPECT_EQ(both.recv(), SIGUSR2);
    EXPECT_EQ(second.recv(), SIGUSR2);
    EXPECT_EQ(second.try_recv().error(), Error::would_block);
  });
}

TEST(Signals, WorkOutsideARuntimeAndGiveTheOldHandlerBack) {
  const auto usual = std::signal(SIGUSR1, SIG_IGN);
  {
    const Receiver<int> kept = signals({SIGUSR1});
    static_cast<void>(signals({SIGUSR1}));
    EXPECT_EQ(std::raise(SIGUSR1), 0);
    EXPECT_EQ(kept.recv(), SIGUSR1);
  }
  EXPECT_EQ(std::signal(SIGUSR1, usual), SIG_IGN);
}

TEST(Signals, AWaitingFiberNeitherHoldsUpShutdownNorLeavesAnythingBehind) {
  const auto usual = handler_of(SIGINT);
  const auto descriptors = count_entries("/proc/self/fd");
  run([&] {
    go([stop = signals({SIGINT})] { stop.recv(); });
    sleep_for(2ms);
    EXPECT_NE(handler_of(SIGINT), usual);
  });
  EXPECT_EQ(handler_of(SIGINT), usual);
  EXPECT_EQ(count_entries("/proc/self/fd"), descriptors);
}

TEST(Signals, AWaitForOneIsNoDeadlockButADroppedChannelHidesNone) {
  run([] {
    const Receiver<int> alarm = signals({SIGALRM});
    ualarm(150'000, 0);
    EXPECT_EQ(alarm.recv(), SIGALRM);
  });
  if (under_tsan) return;  // Its own thread might wake anyone.
  const auto stuck = [] {
    static_cast<void>(signals({SIGUSR1}));
    Chan<int>().recv();
  };
  EXPECT_THROW(run(stuck), Deadlock);
}

TEST(Signals, OnesThatCannotBeCaughtAreRefused) {
  for (const int number : {SIGKILL, SIGSEGV, 0, -1, 1000}) {
    EXPECT_TRUE(contains(message_of<std::invalid_argument>([&] { return signals({number}); }),
                         "signal " + std::to_string(number)));
  }
}

}  // namespace
}  // namespace ramie::test
