#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/environment.hpp"
#include "tests/support/support.hpp"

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

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

/// The first dump in which every other fiber waits.
std::string settled_dump() {
  for (;; yield()) {
    std::string dump = dump_fibers();
    const bool only_caller_runs = occurrences(dump, " running,") == 1 && contains(dump, "\n1 fiber running,");
    if (only_caller_runs && !contains(dump, "ready to run") && !contains(dump, "not started")) return dump;
  }
}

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

std::string trace_of(void (*program)()) {
  const std::string path = testing::TempDir() + "ramie-trace-" + std::to_string(getpid()) + ".json";
  const ScopedVariable trace("RAMIE_TRACE", path);
  program();
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  return text.str();
}

TEST(Trace, HasALanePerProcessorWithRunsWakeUpsAndSteals) {
  const std::string trace = trace_of([] {
    run({.procs = 2}, [] {
      const Chan<int> orders;
      for (Task<void> waiter = spawn({.name = "waiter"}, [&] { orders.recv(); }); waiter.joinable();
           waiter.join()) {
        settled_dump();
        orders.send(1);
      }
      while (stats().steals == 0) {
        std::atomic<bool> ran{false};
        const auto bait = spawn([&] { ran = true; });
        while (!ran) {
        }
      }
    });
  });
  for (const char* part : {R"("processor 0")", R"("processor 1")", R"("name":"waiter")", R"("name":"wake")",
                           R"("name":"steal")", R"("ph":"f")", "waited on a channel receive"}) {
    EXPECT_TRUE(contains(trace, part)) << part;
  }
  EXPECT_TRUE(trace.ends_with("}\n]}\n"));
}

TEST(Trace, KeepsNamesAsTextAndHoldsEachRuntime) {
  const std::string trace = trace_of([] {
    run([] { spawn({.name = "\"},\\\n\xff\xc3\xa9"}, [] {}).join(); });
    simulate({.seed = 1}, [] {});
  });
  EXPECT_TRUE(contains(trace, R"("name":"\u0022},\u005c\u000a\ufffd)"
                              "\xc3\xa9\""))
      << trace;
  EXPECT_EQ(occurrences(trace, "process_name"), 2U);
  EXPECT_EQ(occurrences(trace, "]}"), 1U);
}

TEST(Trace, KeepsTheLatestEventsOfALongRun) {
  if (under_tsan) GTEST_SKIP() << "filling the trace takes too long here";
  const std::string trace = trace_of([] {
    simulate({.seed = 1}, [] {
      spawn({.name = "early"}, [] {}).join();
      for (int i = 0; i < 210'000; ++i) yield();
      spawn({.name = "late"}, [] {}).join();
    });
  });
  EXPECT_LE(occurrences(trace, R"("ph":"X")"), 200'000U);
  EXPECT_TRUE(contains(trace, R"("late")") && !contains(trace, R"("early")"));
}

TEST(Trace, AFileThatCannotBeWrittenIsRefusedByName) {
  const ScopedVariable trace("RAMIE_TRACE", testing::TempDir() + "no/such/folder.json");
  const std::string what = message_of<std::invalid_argument>([] { run([] {}); });
  EXPECT_TRUE(contains(what, "RAMIE_TRACE") && contains(what, "No such file")) << what;
}

}  // namespace
}  // namespace ramie::test
