#include <atomic>
#include <thread>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

TEST(Stats, CountFibersTimersAndStacks) {
  run([] {
    for (int i = 0; i < 100; ++i) go(wait_for_cancellation);
    yield_until([] { return stats().timers == 100; });
    const Stats now = stats();
    EXPECT_EQ(now.fibers, 101U);
    EXPECT_EQ(now.procs, static_cast<std::size_t>(procs()));
    EXPECT_GE(now.threads, 1U);
    EXPECT_GE(now.switches, 100U);
    EXPECT_GE(now.worker_wakeups, 1U);
    EXPECT_GE(now.stacks, 101U);
    EXPECT_GE(now.stack_memory, 100 * 4096U);
    EXPECT_LT(now.stack_memory, now.stack_bytes / 4);
  });
  EXPECT_EQ(stats().fibers, 0U);
}

TEST(Stats, ShowAQueueBehindABusyFiberAndThenTheHandOff) {
  run({.procs = 1}, [] {
    std::atomic<bool> ran{false};
    const auto queued = spawn([&] { ran = true; });
    const Stats before = stats();
    EXPECT_TRUE(before.local_queue + before.global_queue == 1 || before.hand_offs != 0);
    while (!ran || stats().hand_offs == 0) {
      if (ran) go([] {});
    }
    EXPECT_GE(stats().threads, 2U);
  });
}

TEST(Stats, CountAHandOffFromABlockedThread) {
  run({.procs = 1}, [] {
    while (stats().blocked_hand_offs == 0) std::this_thread::sleep_for(20ms);
    EXPECT_GE(stats().hand_offs, 1U);
  });
}

TEST(Stats, OnAPlainThreadAreTheSumOfAllRuntimes) {
  Runtime one({.procs = 1});
  Runtime two({.procs = 2});
  one.go(wait_for_cancellation);
  two.go(wait_for_cancellation);
  EXPECT_EQ(stats().procs, 3U);
  EXPECT_EQ(stats().fibers, 2U);
}

}  // namespace
}  // namespace ramie::test
