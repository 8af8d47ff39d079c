// Every runnable fiber gets its turn, whatever the others do. A broken promise here shows as a hang.

#include <atomic>
#include <ctime>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "tests/core/core.hpp"
#include "tests/support/process.hpp"

namespace ramie::test {
namespace {

TEST(Scheduling, EveryFiberOfAFloodRunsOnce) {
  const int count = scaled(200'000);
  std::atomic<long> sum = 0;
  run([&] {
    for (int i = 1; i <= count; ++i) go([&sum, i] { sum += i; });
  });
  EXPECT_EQ(sum, long{count} * (count + 1) / 2);
}

TEST(Scheduling, MoreYieldersThanAQueueHoldsAllGetTurns) {
  const int count = scaled(10'000);
  std::atomic<int> laps_done = 0;
  run([&] {
    run_crowd(count, [&] {
      for (int lap = 0; lap < 3; ++lap) yield();
      ++laps_done;
      yield_until([&] { return laps_done == count; });
    });
  });
  EXPECT_EQ(laps_done, count);
}

long fib(int n, std::atomic<int>& live, std::atomic<int>& peak) {
  if (n < 2) return n;
  raise_to(peak, ++live);
  auto first = spawn([&, n] { return fib(n - 1, live, peak); });
  const long sum = fib(n - 2, live, peak) + first.join();
  --live;
  return sum;
}

TEST(Scheduling, ATreeRunsDepthFirst) {
  if (under_tsan || under_asan) GTEST_SKIP() << "aging goes by real time, which a sanitizer stretches";
  std::atomic<int> live = 0;
  std::atomic<int> peak = 0;
  EXPECT_EQ(run([&] { return fib(27, live, peak); }), 196'418);
  EXPECT_LT(peak, 30'000);  // Breadth first, most of the 317,810 inner calls would be live at once.
}

void join_chain(int depth, std::atomic<int>& unwound, const Chan<int>& reached) {
  const std::shared_ptr<void> counted(nullptr, [&](void*) { ++unwound; });
  if (depth > 1) return spawn([&] { join_chain(depth - 1, unwound, reached); }).join();
  reached.send(0);
  wait_for_cancellation();
}

TEST(Scheduling, CancellationGoesDownAChainOfJoins) {
  run([] {
    for (int round = 0; round < scaled(200); ++round) {
      std::atomic<int> unwound = 0;
      const Chan<int> reached(1);
      auto top = spawn([&] { join_chain(20, unwound, reached); });
      round % 2 == 0 ? static_cast<void>(reached.recv()) : yield();
      top.cancel();
      EXPECT_THROW(top.join(), TaskCancelled);
      EXPECT_EQ(unwound, 20);
    }
  });
}

void join_down_to(int depth, const std::function<void()>& bottom) {
  depth == 0 ? bottom() : spawn([&] { join_down_to(depth - 1, bottom); }).join();
}

TEST(Scheduling, ATaskThatNeverWaitsSeesThatAJoinerAboveItIsCancelled) {
  run([] {
    for (const bool asks_beforehand : {false, true}) {
      TaskGroup group;
      Flag seen = false;
      group.go([&] {
        join_down_to(5, [&] {
          if (asks_beforehand && cancelled()) return;
          group.cancel();
          while (!cancelled()) __builtin_ia32_pause();
          seen = true;
        });
      });
      group.wait();
      EXPECT_TRUE(seen);
    }
  });
}

TEST(Scheduling, YieldLetsAFreshFiberRun) {
  run({.procs = 1}, [] {
    Flag ran = false;
    auto task = spawn([&] { ran = true; });
    yield_until([&] { return ran.load(); });
    EXPECT_TRUE(task.joinable());
  });
}

TEST(Scheduling, AnEndlessPingPongStarvesNoQueueOrTimer) {
  Runtime runtime({.procs = 1});
  auto game = runtime.spawn([] { endless_ping_pong().join(); });
  const int turns = runtime.run([] {
    int count = spawn([] { return 1; }).join();
    yield();
    sleep_for(1ms);
    return count + 2;
  });
  EXPECT_EQ(turns, 3);
}

void respawn_until(const Flag& stop) {
  if (!stop) go([&stop] { respawn_until(stop); });
}

TEST(Scheduling, AnEndlessChainOfSpawnsStarvesNoOlderSpawn) {
  static Flag stop;
  stop = false;
  run({.procs = 1}, [] {
    auto buried = spawn([] { stop = true; });
    respawn_until(stop);
    buried.join();
  });
  EXPECT_TRUE(stop);
}

/// Spawns its successor under two leaves until told to stop, so the queue never drains to its oldest fiber.
void branch_until(const Flag& stop, Event& stopped) {
  if (stop) return stopped.set();
  go([&] { branch_until(stop, stopped); });
  go([] {});
  go([] {});
}

TEST(Scheduling, AnEndlessChainThatBranchesStarvesNoOlderSpawn) {
  Flag stop = false;
  Event stopped;
  run([&] {
    go([&] { stop = true; });
    go([&] { branch_until(stop, stopped); });
    // Fibers that wake would disturb the chain, so the only timer is the one that ends a failure.
    EXPECT_TRUE(stopped.wait_for(30s));
    stop = true;
  });
}

TEST(Scheduling, WorkIsTakenFromAFiberThatKeepsComputing) {
  run({.procs = 2, .max_threads = 2}, [] {  // No thread to hand off to: only a thief can help.
    Flag spawned_ran = false;
    Flag woken_ran = false;
    const Chan<int> wake;
    auto task = spawn([&] {
      spawned_ran = true;
      wake.recv();
      woken_ran = true;
    });
    spin_until(spawned_ran);
    while (!wake.try_send(1)) __builtin_ia32_pause();
    spin_until(woken_ran);
    task.join();
    EXPECT_TRUE(woken_ran);
  });
}

TEST(Scheduling, AThiefReachesWhatABriskProcessorHasHidden) {
  run({.procs = 2, .max_threads = 2}, [] {
    for (int round = 0; round < scaled(20); ++round) {
      constexpr int each = 10;
      Flag stop = false;
      std::atomic<int> left = 2 * each;
      TaskGroup group;
      for (int i = 0; i < each; ++i) {
        group.go([&] {
          yield_until([&] { return stop.load(); });
          --left;
        });
      }
      for (int i = 0; i < 1000 + round; ++i) yield();
      for (int i = 0; i < each; ++i) group.go([&] { --left; });
      stop = true;
      while (left != 0) __builtin_ia32_pause();
      group.wait();
    }
  });
}

TEST(Scheduling, PostsFromPlainThreadsWakeSleepingWorkers) {
  Runtime runtime;
  std::atomic<int> sum = 0;
  {
    std::vector<std::jthread> threads;
    for (int t = 0; t < 4; ++t) {
      threads.emplace_back([&] {
        for (int i = 0; i < scaled(500); ++i) {
          sum += runtime.spawn([] { return 1; }).join();
          if (i % 16 == 0) std::this_thread::sleep_for(100us);
        }
      });
    }
  }
  EXPECT_EQ(sum, 4 * scaled(500));
}

TEST(Scheduling, ARuntimeWhoseFibersAllWaitStaysAsleep) {
  if (under_tsan) GTEST_SKIP() << "ThreadSanitizer's own thread wakes regularly";
  Runtime runtime;
  for (int i = 0; i < 100; ++i) runtime.go(wait_for_cancellation);
  runtime.run([] { sleep_for(50ms); });
  const long switches = context_switches();
  const std::clock_t cpu = std::clock();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(context_switches() - switches, 50);  // A monitor that kept ticking would make 200.
  EXPECT_LT(std::clock() - cpu, CLOCKS_PER_SEC / 20);
}

}  // namespace
}  // namespace ramie::test
