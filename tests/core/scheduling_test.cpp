// Every runnable fiber gets its turn, whatever the others do. A broken promise here shows as a hang.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <latch>
#include <thread>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

using Flag = std::atomic<bool>;

void spin_until(const Flag& flag) {
  while (!flag) __builtin_ia32_pause();
}

/// Runs `count` fibers of `f` and joins them.
void run_crowd(int count, auto f) {
  std::vector<Task<void>> tasks;
  tasks.reserve(count);
  for (int i = 0; i < count; ++i) tasks.push_back(spawn(f));
  for (auto& task : tasks) task.join();
}

void raise_to(std::atomic<int>& peak, int value) {
  for (int seen = peak; seen < value && !peak.compare_exchange_weak(seen, value);) {
  }
}

/// Two fibers that wake each other until they are cancelled.
Task<void> endless_ping_pong() {
  return spawn([] {
    const Chan<int> ball;
    auto partner = spawn([&] {
      while (ball.recv()) ball.send(0);
    });
    for (;;) {
      ball.send(0);
      ball.recv();
      throw_if_cancelled();
    }
  });
}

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

TEST(HandOff, TimersFireBesideFibersThatNeverYield) {
  Flag stop = false;
  run({.procs = 2}, [&] {
    auto spinners = spawn([&] { run_crowd(4, [&] { spin_until(stop); }); });
    for (int i = 0; i < 5; ++i) sleep_for(1ms);
    stop = true;
    spinners.join();
  });
  EXPECT_TRUE(stop);
}

TEST(HandOff, FiftySpinnersEndOnceALaterFiberSetsTheirFlag) {
  Flag stop = false;
  std::atomic<int> ended = 0;
  run({.procs = 1}, [&] {
    auto setter = spawn([&] { stop = true; });  // The oldest spawn runs last.
    run_crowd(50, [&] {
      spin_until(stop);
      ++ended;
    });
    setter.join();
  });
  EXPECT_EQ(ended, 50);
}

TEST(HandOff, SpinnersOfOneKindThatWaitForEachOtherAllStart) {
  constexpr int count = 6;
  std::atomic<int> started = 0;
  run({.procs = 1}, [&] {
    run_crowd(count, [&] {
      ++started;
      while (started < count) __builtin_ia32_pause();
    });
  });
  EXPECT_EQ(started, count);
}

TEST(HandOff, FibersBlockedInTheKernelOverlap) {
  constexpr int count = 40;
  std::latch all_blocked(count);
  run({.procs = 1}, [&] { run_crowd(count, [&] { all_blocked.arrive_and_wait(); }); });
  EXPECT_TRUE(all_blocked.try_wait());
}

TEST(HandOff, CpuBoundFibersDoNotEachGetAThread) {
  const auto cpu_time = [] {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  };
  const int threads_before = thread_count();
  std::atomic<int> peak = 0;
  run({.procs = 1}, [&] {
    auto ticker = spawn([] {
      for (;;) sleep_for(1ms);
    });
    run_crowd(60, [&] {
      for (const auto end = cpu_time() + 3ms; cpu_time() < end;) {
      }
      raise_to(peak, thread_count());
    });
  });
  EXPECT_LE(peak - threads_before, 12);
}

TEST(HandOff, FibersThatTakeTurnsToOverrunStarveNoNewOneOfTheirKind) {
  run({.procs = 1}, [] {
    constexpr int veterans = 6;
    std::atomic<int> started = 0;
    Event busy;
    const auto serve = [&] {
      ++started;
      for (busy.wait();; sleep_for(100us)) {
        for (const auto end = Clock::now() + 20ms; Clock::now() < end;) {
        }
      }
    };
    TaskGroup group;
    for (int i = 0; i < veterans; ++i) group.go(serve);
    yield_until([&] { return started == veterans; });
    busy.set();
    sleep_for(100ms);
    group.go(serve);
    while (started == veterans) sleep_for(1ms);
    group.cancel();
  });
}

TEST(HandOff, MaxThreadsBoundsTheWorkers) {
  std::atomic<int> inside = 0;
  std::atomic<int> peak = 0;
  run({.procs = 1, .max_threads = 3}, [&] {
    run_crowd(20, [&] {
      blocking([&] {
        raise_to(peak, ++inside);
        usleep(2000);
        --inside;
      });
    });
  });
  EXPECT_LE(peak, 3);
}

TEST(HandOff, SpareThreadsRetire) {
  constexpr int count = 10;
  run({.procs = 1}, [&] {
    const int before = thread_count();
    std::latch all_blocked(count);
    run_crowd(count, [&] { blocking([&] { all_blocked.arrive_and_wait(); }); });
    EXPECT_GE(thread_count(), before + count - 2);
    while (thread_count() > before + 1) sleep_for(50ms);
  });
}

TEST(Blocking, ReturnsOrRethrows) {
  const auto check = [] {
    EXPECT_EQ(*blocking([] { return std::make_unique<int>(7); }), 7);
    EXPECT_THROW(blocking([] { throw std::range_error("x"); }), std::range_error);
  };
  check();
  run(check);
}

TEST(Blocking, DoesNotStallAFiberPinnedToTheSameThread) {
  run({.procs = 1}, [] {
    std::latch pinned_ran(1);
    const Chan<int> step;
    auto pinned = spawn([&] {
      const Pin pin;
      step.recv();
      sleep_for(5ms);
      pinned_ran.count_down();
    });
    step.send(0);
    blocking([&] { pinned_ran.wait(); });
    pinned.join();
    EXPECT_TRUE(pinned_ran.try_wait());
  });
}

TEST(Blocking, HasItsCallersStackSizeOnAnotherThread) {
  run({.procs = 1}, [] {
    Flag is_pinned = false;
    auto pinned = spawn([&] {
      const Pin pin;
      is_pinned = true;
      wait_for_cancellation();
    });
    yield_until([&] { return is_pinned.load(); });
    blocking([] {
      volatile char larger_than_the_default[1 << 20];
      for (volatile char& byte : larger_than_the_default) byte = 0;
    });
  });
}

TEST(Pin, KeepsAFiberOnItsThread) {
  std::atomic<int> moves = 0;
  run([&] {
    auto game = endless_ping_pong();
    run_crowd(30, [&] {
      const Pin pin;
      const pid_t thread = gettid();
      for (int i = 0; i < 10; ++i) {
        yield();
        sleep_for(50us);
        spawn([] {}).join();
        blocking([] {});
        moves += gettid() != thread ? 1 : 0;
      }
    });
  });
  EXPECT_EQ(moves, 0);
}

}  // namespace
}  // namespace ramie::test
