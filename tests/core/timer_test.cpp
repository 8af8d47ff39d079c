#include <atomic>
#include <random>
#include <set>
#include <vector>

#include "runtime/events/timer_heap.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

TEST(Sleep, NeverEndsEarly) {
  std::atomic<int> early = 0;
  const auto nap = [&](Clock::duration length) {
    const auto start = Clock::now();
    sleep_for(length);
    early += Clock::now() - start < length ? 1 : 0;
  };
  nap(300us);
  run([&] {
    TaskGroup group;
    for (int i = 0; i < scaled(5000); ++i) group.go([&nap, i] { nap(i * 1999ns); });
  });
  EXPECT_EQ(early, 0);
}

TEST(Sleep, ZeroNegativeAndPastWaitsReturn) {
  const auto check = [] {
    sleep_for(0s);
    sleep_for(-1h);
    sleep_for(std::chrono::hours::min());
    sleep_until(Clock::time_point::min());
    sleep_until(Clock::now() - 1s);
    return true;
  };
  EXPECT_TRUE(check());
  EXPECT_TRUE(run(check));
}

TEST(Sleep, ADeadlineMayHaveAnyClockAndUnit) {
  const Clock::time_point start = Clock::now();
  sleep_until(start + 1.5ms);
  EXPECT_GE(Clock::now() - start, 1.5ms);
  const auto soon = std::chrono::system_clock::now() + 1ms;
  EXPECT_EQ(with_deadline(soon, [] { sleep_for(1h); }).error(), Error::timed_out);
  EXPECT_TRUE(with_deadline({}, [] { sleep_for(1ms); }));
}

TEST(Sleep, TheLongestWaitsDoNotOverflow) {
  const auto check = [] {
    const auto outlasts_a_timeout = [](auto wait) {
      return with_timeout(2ms, wait).error() == Error::timed_out;
    };
    EXPECT_TRUE(outlasts_a_timeout([] { sleep_for(Clock::duration::max()); }));
    EXPECT_TRUE(outlasts_a_timeout([] { sleep_for(std::chrono::hours::max()); }));
    EXPECT_TRUE(outlasts_a_timeout([] { sleep_for(std::chrono::duration<double>(1e300)); }));
    EXPECT_TRUE(outlasts_a_timeout([] { sleep_for(std::chrono::years(250)); }));
    EXPECT_TRUE(outlasts_a_timeout([] { sleep_until(Clock::time_point::max()); }));
  };
  check();
  run(check);
}

TEST(Timeout, RoundsUpAndSaturatesAfterYearsOfUptime) {
  const Clock::time_point late(std::chrono::years(200));
  EXPECT_EQ(Timeout(std::chrono::duration<double, std::nano>(0.1)).length(), 1ns);
  EXPECT_EQ(Timeout(1s).after(late), late + 1s);
  EXPECT_EQ(Timeout(std::chrono::years(100)).after(late), no_deadline);
}

TEST(TimerHeap, AgreesWithASortedSet) {
  std::mt19937 random(1);
  std::vector<detail::Fiber> fibers(500);
  std::vector<Clock::time_point> deadlines(fibers.size());
  std::set<std::pair<Clock::time_point, detail::Fiber*>> model;
  detail::TimerHeap heap;
  for (int step = 0; step < 50'000; ++step) {
    const std::size_t i = random() % fibers.size();
    heap.remove(fibers[i]);
    if (model.erase({deadlines[i], &fibers[i]}) == 0) {
      deadlines[i] = Clock::time_point(1ns * (random() % 1000));
      heap.insert(fibers[i], deadlines[i]);
      model.emplace(deadlines[i], &fibers[i]);
    } else if (step % 3 == 0 && !model.empty()) {
      const Clock::time_point earliest = model.begin()->first;
      ASSERT_EQ(model.erase({earliest, &heap.pop()}), 1U);
    }
    ASSERT_EQ(heap.earliest(), model.empty() ? no_deadline : model.begin()->first);
  }
}

}  // namespace
}  // namespace ramie::test
