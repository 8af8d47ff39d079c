#include <array>
#include <functional>
#include <stop_token>

#include "tests/sync/common.hpp"

namespace ramie::test {
namespace {

[[noreturn]] void fail() { throw std::runtime_error("planted"); }

bool rethrows_planted(auto f) { return message_of<std::runtime_error>(f) == "planted"; }

/// Waits to be cancelled, and takes a while over its clean-up.
auto slow_to_end(std::atomic<int>& ended) {
  return [&ended] {
    const OnExit clean_up{[&] { sleep_for(2ms), ++ended; }};
    wait_for_cancellation();
  };
}

TEST(WaitGroup, CountsFibersAndThreadsAndCanBeReused) {
  WaitGroup group;
  for (int round = 0; round < 3; ++round) {
    std::atomic<int> arrived = 0;
    std::atomic<int> early = 0;
    group.add(12);
    on_fibers_and_threads(10, 2, [&] {
      ++arrived;
      group.done();
      group.wait();
      if (arrived != 12) ++early;
    });
    EXPECT_EQ(early, 0);
  }
}

TEST(WaitGroup, ACancelledWaitCancelsItsFibersAndStillWaitsForZero) {
  run([] {
    std::atomic<int> ended = 0;
    WaitGroup group;
    group.go(slow_to_end(ended));
    group.add();
    go([&] { sleep_for(20ms), ++ended, group.done(); });
    EXPECT_TRUE(times_out([&] { group.wait(); }));
    EXPECT_EQ(ended, 2);
    group.go([&] { sleep_for(1ms), ++ended; });
    group.wait();
    EXPECT_EQ(ended, 3);
  });
}

TEST(TaskGroup, WaitsForGrandchildrenAndForClosuresOfAnySize) {
  run([] {
    const auto owners = std::make_shared<int>();
    std::atomic<int> leaves = 0;
    TaskGroup group;
    for (int i = 0; i < scaled(1000); ++i) {
      group.go([&, owners] {
        group.go([&, owners, large = std::array<int, 99>{1}, only = std::make_unique<int>()] {
          leaves += large[0];
        });
      });
    }
    group.wait();
    EXPECT_TRUE(leaves == scaled(1000) && owners.use_count() == 1);
  });
}

TEST(TaskGroup, TheFirstExceptionCancelsTheRestAndIsRethrownOnce) {
  run([] {
    std::atomic<int> ended = 0;
    TaskGroup group;
    for (int i = 0; i < 50; ++i) group.go(slow_to_end(ended));
    group.go([] {
      if (throws<Cancelled>(wait_for_cancellation)) throw std::runtime_error("a consequence");
    });
    group.go({.name = "failing", .compact = true}, fail);
    EXPECT_TRUE(rethrows_planted([&] { group.wait(); }));
    EXPECT_EQ(ended, 50);
    group.go([&] { sleep_for(1ms), ++ended; });
    group.wait();
    EXPECT_EQ(ended, 51);
    EXPECT_TRUE(rethrows_planted([] { TaskGroup().go(fail); }));
  });
}

TEST(TaskGroup, CancelReachesPresentAndLaterChildrenAndIsNoError) {
  run([] {
    std::atomic<int> ended = 0;
    TaskGroup group;
    group.go(slow_to_end(ended));
    std::jthread([&] { group.cancel(); }).join();
    group.go(slow_to_end(ended));
    std::jthread([&] { group.wait(); }).join();
    EXPECT_TRUE(ended == 2 && !group.cancelled());
  });
}

TEST(TaskGroup, AParentsCancellationReachesNestedGroupsAndWaitsForThem) {
  run([] {
    std::atomic<int> ended = 0;
    EXPECT_TRUE(times_out([&] {
      TaskGroup outer;
      for (int i = 0; i < 3; ++i) outer.go([&] { TaskGroup().go(slow_to_end(ended)); });
    }));
    EXPECT_EQ(ended, 3);
  });
}

TEST(TaskGroup, UnwindingCancelsWaitsAndReportsTheChildrensErrors) {
  std::atomic<int> ended = 0;
  testing::internal::CaptureStderr();
  const bool rethrown = rethrows_planted([&] {
    run([&] {
      TaskGroup group;
      group.go(slow_to_end(ended));
      group.go([] { throw std::runtime_error("first child"); });
      group.go([] { throw std::runtime_error("second child"); });
      fail();
    });
  });
  const std::string report = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(rethrown && ended == 1);
  EXPECT_TRUE(contains(report, "first child") && contains(report, "second child")) << report;
}

TEST(TaskGroup, KeepsToItsLimit) {
  run([] {
    std::atomic<int> running = 0;
    std::atomic<int> excess = 0;
    Barrier full(3);
    TaskGroup group;
    group.set_limit(3);
    for (int i = 0; i < 90; ++i) {
      group.go([&] {
        if (++running > 3) ++excess;
        full.arrive_and_wait();
        --running;
      });
    }
    group.wait();
    EXPECT_EQ(excess, 0);
    group.set_limit(1);
    EXPECT_TRUE(group.try_go(wait_for_cancellation).has_value());
    EXPECT_TRUE(group.try_go(fail).error() == Error::would_block);
    EXPECT_TRUE(times_out([&] { group.go(fail); }));
    EXPECT_TRUE(throws<std::invalid_argument>([&] { group.set_limit(0); }));
  });
}

TEST(TaskGroup, TryGoTakesFiberOptions) {
  run([] {
    TaskGroup group;
    const auto find_own_name = [] { EXPECT_TRUE(dump_fibers().find("\"tried\"") != std::string::npos); };
    EXPECT_TRUE(group.try_go({.name = "tried"}, find_own_name).has_value());
  });
}

TEST(TaskGroup, ARefusedChildTakesNoSeat) {
  TaskGroup group;
  group.set_limit(1);
  EXPECT_TRUE(throws<std::logic_error>([&] { group.go(fail); }));
  EXPECT_TRUE(group.try_go(fail).error() == Error::no_runtime);
}

TEST(Task, JoiningTwiceNamesTheMistake) {
  run([] {
    auto task = spawn([] { return 1; });
    EXPECT_EQ(task.join(), 1);
    EXPECT_TRUE(contains(message_of<std::logic_error>([&] { task.join(); }), "join"));
  });
}

TEST(Task, CancellationEndsItBeforeAJoinOrTheDestructorReturns) {
  run([] {
    std::atomic<int> ended = 0;
    auto task = spawn(slow_to_end(ended));
    task.cancel();
    EXPECT_TRUE(throws<TaskCancelled>([&] { task.join(); }) && ended == 1);
    task = spawn(slow_to_end(ended));
    EXPECT_TRUE(times_out([&] { task.join(); }) && ended == 2);
    static_cast<void>(spawn(slow_to_end(ended)));
    EXPECT_EQ(ended, 3);
  });
}

TEST(Task, ACancelledJoinerStillGetsAResult) {
  run([] {
    auto task = spawn([] { return throws<Cancelled>(wait_for_cancellation) ? 7 : 0; });
    EXPECT_EQ(with_timeout(1ms, [&] { return task.join(); }).value_or(-1), 7);
  });
}

/// Scopes behave alike on a fiber and on a plain thread.
void on_both(void (*check)()) {
  run(check);
  check();
}

TEST(Timeout, GivesWhatTheFunctionReturnsOrThrowsHoweverLate) {
  on_both([] {
    EXPECT_EQ(with_timeout(-1s, [] { return 5; }).value_or(0), 5);
    const Result<int> flat = with_timeout(1h, []() -> Result<int> { return Error::eof; });
    EXPECT_TRUE(flat.error() == Error::eof);
    EXPECT_TRUE(rethrows_planted([] { static_cast<void>(with_timeout(0s, fail)); }));
    EXPECT_TRUE(with_timeout(std::chrono::hours::max(), [] { sleep_for(1ms); }).has_value());
  });
}

TEST(Timeout, NeverFiresEarlyAndLeavesTheCallerUncancelled) {
  on_both([] {
    const auto deadline = Clock::now() + 3ms;
    EXPECT_FALSE(with_deadline(deadline, wait_for_cancellation).has_value());
    EXPECT_TRUE(Clock::now() >= deadline && !cancelled());
    EXPECT_TRUE(times_out([] { yield_until([] { return false; }); }));
    EXPECT_TRUE(times_out([] {
      while (!cancelled()) continue;
      throw_if_cancelled();
    }));
  });
}

TEST(Timeout, IsReportedByTheOutermostScopeThatExpired) {
  on_both([] {
    EXPECT_TRUE(with_timeout(1h, [] { return times_out(wait_for_cancellation); }).value_or(false));
    EXPECT_TRUE(times_out([] { return with_timeout(1h, wait_for_cancellation).has_value(); }));
    const auto both = Clock::now() + 1ms;
    EXPECT_FALSE(with_deadline(both, [&] { return with_deadline(both, wait_for_cancellation).has_value(); }));
    EXPECT_TRUE(times_out([] { throws<Cancelled>(wait_for_cancellation), wait_for_cancellation(); }));
  });
}

TEST(Shield, HoldsOffOnlyTheScopesAroundItAsUnwindingDoes) {
  on_both([] {
    int bounded = 0;
    const auto clean_up = [&] {
      sleep_for(2ms);
      if (!cancelled() && times_out(wait_for_cancellation)) ++bounded;
    };
    EXPECT_TRUE(times_out([&] {
      {
        const Shield shield;
        clean_up();
      }
      const OnExit on_unwind{clean_up};
      yield();
    }));
    EXPECT_EQ(bounded, 2);
  });
}

TEST(StopToken, CancelsWhetherTheStopComesBeforeOrDuringTheWait) {
  on_both([] {
    const std::stop_source source;
    EXPECT_TRUE(times_out([&] { return with_stop_token(source.get_token(), wait_for_cancellation); }));
    const std::jthread stopper([&] { sleep_for(1ms), source.request_stop(); });
    for (int i = 0; i < 2; ++i) {
      const auto result = with_stop_token(source.get_token(), wait_for_cancellation);
      EXPECT_TRUE(result.error() == std::errc::operation_canceled && !cancelled());
    }
  });
}

TEST(ParallelFor, RunsEachIterationOnce) {
  on_both([] {
    for (const int count : {0, 1, 2, 7, 100, scaled(1'000'000)}) {
      std::vector<int> visits(count);
      parallel_for(0, visits.size(), [&](std::size_t i) { ++visits[i]; });
      EXPECT_TRUE(visits == std::vector<int>(count, 1)) << count;
    }
  });
}

TEST(ParallelFor, TakesMixedTypesAndExtremeRanges) {
  const auto sum = [](auto first, auto last) {
    return parallel_reduce(first, last, 0, [=](auto i) { return std::int64_t(i - first); }, std::plus{});
  };
  run([&] {
    EXPECT_TRUE(sum(-5, 5U) == 45 && sum(5, -5) == 0 && sum(5U, -5) == 0);
    EXPECT_TRUE(sum(INT64_MIN, INT64_MIN + 10) == 45 && sum(UINT64_MAX - 10, UINT64_MAX) == 45);
    EXPECT_TRUE(sum(std::int8_t{-128}, std::int8_t{127}) == 255 * 127 && sum(0, 100'000) == 4'999'950'000);
    EXPECT_TRUE(rethrows_planted([] {
      parallel_for(INT64_MIN, INT64_MAX, [](std::int64_t i) { i == INT64_MIN + 9999 ? fail() : void(); });
    }));
  });
}

TEST(ParallelFor, BodiesMayWaitForEachOther) {
  run([] {
    const int count = scaled(3000);
    Barrier all(count);
    parallel_for(0, count, [&](int) { all.arrive_and_wait(); });

    // Most bodies are quick, so chunks are long when one of them waits for the next.
    std::vector<Event> begun(scaled(100'000) + 1);
    parallel_for(0, begun.size(), [&](std::size_t i) {
      begun[i].set();
      if (i % 997 == 996 && i + 1 < begun.size()) begun[i + 1].wait();
    });
    EXPECT_TRUE(begun.back().is_set());
  });
}

TEST(ParallelFor, ABodyMayJoinATaskThatWaitsForALaterBody) {
  run([] {
    std::vector<Event> begun(scaled(100'000) + 1);
    parallel_for(0, begun.size(), [&](std::size_t i) {
      begun[i].set();
      if (i % 997 == 996 && i + 1 < begun.size()) spawn([&] { begun[i + 1].wait(); }).join();
    });
    EXPECT_TRUE(begun.back().is_set());
  });
}

TEST(ParallelFor, BodiesThatComputeNeverOutnumberTheProcessors) {
  for (const int count : {1, 2}) {
    std::atomic<int> running = 0;
    std::atomic<bool> crowded = false;
    run({.procs = count}, [&] {
      parallel_for(0, 4 * count, [&](int) {
        if (++running > count) crowded = true;
        for (const auto end = Clock::now() + 40ms; Clock::now() < end;) {
        }
        --running;
      });
      // A thread may sleep in the kernel unasked, as for a page. Then its body rightly counts as blocked.
      EXPECT_TRUE(!crowded || stats().blocked_hand_offs != 0) << count;
    });
  }
}

TEST(ParallelFor, BodiesThatWaitStillOverlapBesideAFiberThatSpins) {
  run({.procs = 1}, [] {
    std::atomic<bool> done = false;
    TaskGroup spinner;
    spinner.go([&] {
      while (!done) {
      }
    });
    yield();
    Barrier all(20);
    parallel_for(0, 20, [&](int) { all.arrive_and_wait(); });
    done = true;
  });
}

TEST(ParallelFor, AnExceptionOrATimeoutEndsEveryBodyFirst) {
  run([] {
    std::atomic<int> ended = 0;
    Barrier all(8);
    EXPECT_TRUE(rethrows_planted([&] {
      parallel_for(0, 8, [&](int i) {
        const OnExit count{[&] { ++ended; }};
        all.arrive_and_wait();
        i == 5 ? fail() : wait_for_cancellation();
      });
    }));
    EXPECT_TRUE(ended == 8 && !cancelled());
    std::atomic<int> begun = 8;
    EXPECT_TRUE(times_out([&] { parallel_for(0, 8, [&](int) { ++begun, slow_to_end(ended)(); }); }));
    EXPECT_TRUE(begun == ended);
    EXPECT_TRUE(times_out([&] { parallel_for(0L, INT64_MAX, [&](std::int64_t) { ended = 0; }); }));
  });
}

TEST(ParallelFor, SlowBodiesStopWithinAFewIterationsOfACancellation) {
  run({.procs = 1}, [] {
    std::stop_source source;
    std::atomic<int> late = 0;
    const auto slow = [&](int i) {
      if (cancelled()) ++late;
      if (i == 30) source.request_stop();
      for (const auto end = Clock::now() + 100us; Clock::now() < end;) {
      }
    };
    EXPECT_FALSE(with_stop_token(source.get_token(), [&] { parallel_for(0, 100'000, slow); }));
    EXPECT_LT(late.load(), 10);
  });
}

TEST(ParallelFor, ACompactCallerMayParkInABody) {
  run([] {
    const auto nap = [](int i) { return i % 500 == 499 ? sleep_for(2ms), i : i; };
    auto sum = spawn({.compact = true}, [&] { return parallel_reduce(0, 2000, 0, nap, std::plus{}); });
    EXPECT_EQ(sum.join(), 1999 * 1000);
  });
}

TEST(ParallelFor, GoesOnAtTheFiberLimit) {
  std::atomic<int> visits = 0;
  run({.max_fibers = 2}, [&] { parallel_for(0, 20, [&](int) { sleep_for(100us), ++visits; }); });
  EXPECT_EQ(visits, 20);
}

TEST(ParallelFor, ShortLoopsLeaveNoFiberBehind) {
  run([] {
    std::atomic<int> visits = 0;
    for (int i = 0; i < scaled(10'000); ++i) parallel_for(0, 2, [&](int) { ++visits; });
    EXPECT_EQ(visits, 2 * scaled(10'000));
    yield_until([] { return stats().fibers == 1; });
  });
}

TEST(ParallelReduce, KeepsTheOrderWhenBodiesWaitAndNest) {
  run([] {
    const auto cell = [](int i) {
      if (i % 101 == 0) sleep_for(20us);
      return std::to_string(i) + ' ';
    };
    const auto row = [&](int i) { return parallel_reduce(i * 300, (i + 1) * 300, "", cell, std::plus{}); };
    std::string expected;
    for (int i = 0; i < 40 * 300; ++i) expected += std::to_string(i) + ' ';
    EXPECT_TRUE(parallel_reduce(0, 40, std::string(), row, std::plus{}) == expected);
  });
}

int fibonacci(int n) {
  if (n < 2) return n;
  int a = 0;
  int b = 0;
  parallel_invoke([&] { a = fibonacci(n - 1); }, [&] { b = fibonacci(n - 2); });
  return a + b;
}

TEST(ParallelInvoke, RecursesAndOverlapsItsFunctions) {
  on_both([] { EXPECT_EQ(fibonacci(16), 987); });
  run([] {
    Event ready;
    EXPECT_TRUE(rethrows_planted([&] {
      parallel_invoke(wait_for_cancellation, [&] { ready.wait(), fail(); }, [&] { ready.set(); });
    }));
  });
}

}  // namespace
}  // namespace ramie::test
