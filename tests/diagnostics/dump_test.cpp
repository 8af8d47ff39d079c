#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "tests/diagnostics/support.hpp"

namespace ramie::test {

[[gnu::noinline]] void await_orders(const Chan<int>& orders) {
  orders.recv();
  asm volatile("");  // Keeps the call from being a jump.
}

[[gnu::noinline]] void await_at_depth(const Chan<int>& orders, int depth) {  // NOLINT(misc-no-recursion)
  depth == 0 ? await_orders(orders) : await_at_depth(orders, depth - 1);
  asm volatile("");
}

[[gnu::noinline]] void await_below_buffer(const Chan<int>& orders, std::size_t size) {
  void* buffer = __builtin_alloca(size);
  await_orders(orders);
  asm volatile("" : : "r"(buffer) : "memory");
}

[[gnu::noinline]] void join_chain(const Chan<int>& orders, int length) {  // NOLINT(misc-no-recursion)
  spawn([&] { length == 1 ? await_orders(orders) : join_chain(orders, length - 1); }).join();
  asm volatile("");
}

namespace {

TEST(Dump, GroupsLikeFibersUnderTheirWaitSiteAndBacktrace) {
  run([] {
    const Chan<int> orders;
    const int crowd = scaled(2000) + 20;
    const int line = __LINE__ + 1;
    for (int i = 0; i < crowd; ++i) go([orders] { await_orders(orders); });
    go({.name = "two\nlines"}, wait_for_cancellation);

    const std::string dump = settled_dump();
    const std::string heading =
        std::to_string(crowd) + " fibers waiting on a channel receive, spawned at " __FILE__;
    EXPECT_TRUE(contains(dump, heading + ':' + std::to_string(line))) << dump;
    EXPECT_EQ(occurrences(dump, " ramie::test::await_orders("), 1U) << dump;
    EXPECT_TRUE(contains(dump, "waiting on a sleep") && contains(dump, R"("two\x0alines")")) << dump;
    EXPECT_TRUE(contains(dump, "dump_fibers")) << dump;
  });
  EXPECT_EQ(dump_fibers(), "no runtime is running\n");
}

TEST(Dump, TellsStacksApartByTheirFramesAndNotTheirSize) {
  run([] {
    const Chan<int> orders;
    for (int i = 0; i < 6; ++i) {
      go([orders, i] { await_at_depth(orders, i % 3); });
      go([orders, i] { await_below_buffer(orders, 64 + 512 * static_cast<std::size_t>(i)); });
    }
    const std::string dump = settled_dump();
    EXPECT_EQ(occurrences(dump, "2 fibers waiting"), 3U) << dump;
    EXPECT_EQ(occurrences(dump, " ramie::test::await_at_depth("), 1U + 2 + 3) << dump;
    EXPECT_EQ(occurrences(dump, "6 fibers waiting"), 1U) << dump;
  });
}

TEST(Dump, GivesEachJoinerItsOwnFrames) {
  run([] {
    const Chan<int> orders;
    for (int i = 0; i < 5; ++i) go([orders] { join_chain(orders, 3); });
    const std::string dump = settled_dump();
    // A joiner that parked and one that runs its task as a call have different frames.
    EXPECT_EQ(occurrences(dump, " ramie::test::join_chain(ramie::Chan<int> const&, int) at"),
              occurrences(dump, " waiting on a task"))
        << dump;
    EXPECT_TRUE(contains(dump, "21 fibers") && contains(dump, "waiting on a task")) << dump;
  });
}

TEST(Dump, FollowsAFiberIntoAGenerator) {
  run({.stack_size = 64 << 10}, [] {
    const Chan<int> orders;
    go([orders] { Generator<int>([&](auto&) { await_orders(orders); }).next(); });
    EXPECT_TRUE(contains(spawn([] { return dump_fibers(); }).join(), "3 fibers"));
    EXPECT_TRUE(contains(settled_dump(), "await_orders"));
  });
}

TEST(Dump, IsSafeWhileFibersStartSwitchAndEnd) {
  Runtime runtime;
  std::atomic<bool> stop{false};
  const auto churn = [&] {
    long lost = 0;
    while (!stop) {
      const Chan<int> orders;
      go({.name = "a name that is too long to be stored inline"}, [orders] { orders.send(7); });
      lost += spawn([&] { return *orders.recv(); }).join() - 7;
    }
    return lost;
  };
  Task<long> tasks[] = {runtime.spawn(churn), runtime.spawn(churn), runtime.spawn(churn)};
  for (int i = 0; i < scaled(200); ++i) EXPECT_TRUE(dump_fibers().starts_with("runtime 1: "));
  stop = true;
  for (Task<long>& task : tasks) EXPECT_EQ(task.join(), 0);
}

TEST(Dump, ShowsAWaitThatSomebodyElseKeepsFreezing) {
  run([] {
    std::atomic<detail::WaitState*> wait{nullptr};
    go([&] {
      wait = &detail::Waiter::current().state;
      wait_for_cancellation();
    });
    settled_dump();
    std::atomic<bool> begun{false};
    const std::jthread rival([&](const std::stop_token& stop) {
      for (detail::WaitState& state = *wait; !stop.stop_requested();) {
        if (!state.try_freeze()) continue;
        begun = true;
        state.thaw();
      }
    });
    yield_until([&] { return begun.load(); });
    for (int i = 0; i < scaled(100); ++i) ASSERT_TRUE(contains(dump_fibers(), "waiting on a sleep"));
  });
}

[[noreturn]] void dump_on_sigquit_and_then_deadlock() {
  dump_fibers_on_sigquit();
  const std::string deadlock = message_of<Deadlock>([] {
    run([] {
      const off_t before = lseek(STDERR_FILENO, 0, SEEK_CUR);
      raise(SIGQUIT);
      while (lseek(STDERR_FILENO, 0, SEEK_CUR) == before) sleep_for(1ms);
      Chan<int>().recv();
    });
  });
  _exit(deadlock.empty() ? 1 : 0);
}

TEST(Dump, ComesOnSigquitWhoseThreadHidesNoDeadlock) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_EXIT(dump_on_sigquit_and_then_deadlock(), testing::ExitedWithCode(0), "SIGQUIT.*\"main\"");
}

}  // namespace
}  // namespace ramie::test
