// A fiber that blocks, computes or is pinned keeps its thread, and holds up no other. A broken promise here
// shows as a hang.

#include <unistd.h>

#include <atomic>
#include <ctime>
#include <latch>
#include <memory>
#include <stdexcept>

#include "tests/core/core.hpp"
#include "tests/support/process.hpp"

namespace ramie::test {
namespace {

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
