#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "tests/support/environment.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

using testing::internal::CaptureStderr;
using testing::internal::GetCapturedStderr;

/// The order in which a program that uses most features did things, its shutdown included.
std::string schedule_of(const SimulationOptions& options) {
  std::string log;
  simulate(options, [&] {
    const Chan<int> left;
    const Chan<int> right(2);
    Mutex mutex;
    TaskGroup group;
    for (int i = 0; i < 4; ++i) {
      go([&log, i] {
        try {
          Chan<int>::nil().recv();
        } catch (const Cancelled&) {
          log += 'c' + std::to_string(i);
        }
      });
      group.go([&, i] {
        const Pin pin;
        sleep_for(1ms * (i % 2));
        select(on_send(left, i, [] {}), on_send(right, i, [] {}));
        const std::lock_guard guard(mutex);
        log += 's' + std::to_string(i);
      });
    }
    const auto note = [&](std::optional<int> value) { log += 'r' + std::to_string(*value); };
    for (int i = 0; i < 4; ++i) select(on_recv(left, note), on_recv(right, note));
    parallel_for(0, 20, [&](int i) { log += 'p' + std::to_string(i); });
    group.wait();
    log += std::to_string(Clock::now().time_since_epoch().count());
  });
  return log;
}

void lock_in_both_orders() {
  Mutex first;
  Mutex second;
  const auto lock_both = [](Mutex& outer, Mutex& inner) {
    const std::lock_guard one(outer);
    const std::lock_guard two(inner);
  };
  TaskGroup group;
  group.go({.name = "forwards"}, [&] { lock_both(first, second); });
  group.go({.name = "backwards"}, [&] { lock_both(second, first); });
}

void check_then_withdraw() {
  Mutex mutex;
  int balance = 100;
  const auto withdraw = [&] {
    std::unique_lock guard(mutex);
    const bool covered = balance >= 100;
    guard.unlock();
    guard.lock();
    if (covered) balance -= 100;
  };
  TaskGroup group;
  group.go(withdraw);
  group.go(withdraw);
  group.wait();
  if (balance < 0) throw std::range_error("overdrawn");
}

/// The first seed with which `program` throws `E`, and the first with which it does not.
template <class E>
std::pair<int, int> failing_and_passing_seeds(void (*program)()) {
  std::pair seeds{0, 0};
  CaptureStderr();
  for (int seed = 1; seed <= 1000 && (seeds.first == 0 || seeds.second == 0); ++seed) {
    int& found =
        message_of<E>([&] { simulate({.seed = seed}, program); }).empty() ? seeds.second : seeds.first;
    if (found == 0) found = seed;
  }
  GetCapturedStderr();
  return seeds;
}

TEST(Simulate, RunsOnTheCallersThreadAndReturnsTheResult) {
  const auto thread = simulate({.seed = 1}, [] {
    return spawn([] { return blocking([] { return std::this_thread::get_id(); }); }).join();
  });
  EXPECT_EQ(thread, std::this_thread::get_id());
  EXPECT_FALSE(on_fiber());
  EXPECT_FALSE(simulation_seed());
}

TEST(Simulate, AYearOfSleepsPassesExactlyAndAtOnce) {
  simulate({.seed = 1}, [] {
    const auto start = Clock::now();
    const Ticker daily(24h);
    for (int day = 0; day < 364; ++day) daily.recv();
    EXPECT_EQ(with_timeout(23h, [] { sleep_for(48h); }).error(), Error::timed_out);
    sleep_for(1h);
    EXPECT_EQ(Clock::now() - start, 365 * 24h);
  });
}

TEST(Simulate, FibersThatNeverWaitDoNotStopTime) {
  simulate({.seed = 1}, [] {
    const auto sleeper = spawn([] { sleep_for(5ms); });
    yield_until([&] { return sleeper.done(); });
    for (const auto end = Clock::now() + 1ms; Clock::now() < end;) {
    }
  });
}

TEST(Simulate, OneSeedAlwaysGivesOneSchedule) {
  const int seeds = scaled(100) + 2;
  std::set<std::string> schedules;
  for (int seed = 0; seed < seeds; ++seed) {
    const std::string first = schedule_of({.seed = seed});
    // With other fibers about, the records and stacks have other addresses.
    Runtime other({.procs = 1});
    for (int i = 0; i <= seed; ++i) other.run([] { go(wait_for_cancellation); });
    ASSERT_EQ(other.run([&] { return schedule_of({.seed = seed}); }), first) << seed;
    schedules.insert(first);
  }
  EXPECT_GT(schedules.size(), seeds * 9U / 10);
}

TEST(Simulate, FindsALockOrderDeadlock) {
  const auto [failing, passing] = failing_and_passing_seeds<Deadlock>(lock_in_both_orders);
  ASSERT_NE(failing, 0);
  EXPECT_NE(passing, 0);
  CaptureStderr();
  const std::string what =
      message_of<Deadlock>([seed = failing] { simulate({.seed = seed}, lock_in_both_orders); });
  GetCapturedStderr();
  EXPECT_TRUE(contains(what, "RAMIE_SEED=" + std::to_string(failing))) << what;
  EXPECT_TRUE(contains(what, "\"forwards\"") && contains(what, "\"backwards\"")) << what;
}

TEST(Simulate, FindsACheckThenActRaceAndPrintsItsSeed) {
  const auto [failing, passing] = failing_and_passing_seeds<std::range_error>(check_then_withdraw);
  ASSERT_NE(failing, 0);
  ASSERT_NE(passing, 0);
  const ScopedVariable replay("RAMIE_SEED", std::to_string(failing));
  CaptureStderr();
  EXPECT_THROW(simulate({.seed = passing}, check_then_withdraw), std::range_error);
  EXPECT_TRUE(contains(GetCapturedStderr(), "RAMIE_SEED=" + std::to_string(failing) + '\n'));
}

TEST(Simulate, ACrashPrintsTheSeed) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto let_escape = [] {
    go([] { throw std::range_error("lost"); });
    wait_for_cancellation();
  };
  EXPECT_DEATH(simulate({.seed = 41}, let_escape), "lost.*RAMIE_SEED=41");
  EXPECT_DEATH(simulate({.seed = 42}, [] { std::abort(); }), "RAMIE_SEED=42");
}

TEST(Simulate, ASegfaultPrintsTheSeedWithOrWithoutARuntime) {
  if (under_asan || under_tsan) GTEST_SKIP() << "the sanitizer handles SIGSEGV";
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  const auto crash = [] { simulate({.seed = 43}, [] { std::raise(SIGSEGV); }); };
  EXPECT_EXIT(crash(), testing::KilledBySignal(SIGSEGV), "RAMIE_SEED=43");
  EXPECT_EXIT(run(crash), testing::KilledBySignal(SIGSEGV), "RAMIE_SEED=43");
}

TEST(Simulate, ASeedIsReadAsPeopleTypeItOrRefusedByName) {
  for (const char* good : {"255", " 255\n", "+255", "0xff"}) {
    const ScopedVariable seed("RAMIE_SEED", good);
    EXPECT_EQ(simulate(simulation_seed), 255U);
  }
  for (const char* bad : {"abc", "-1", "1.5", "12 3", "0x", "18446744073709551616"}) {
    const ScopedVariable seed("RAMIE_SEED", bad);
    EXPECT_TRUE(contains(message_of<std::invalid_argument>([] { simulate([] {}); }), "RAMIE_SEED")) << bad;
  }
}

TEST(Simulate, RefusesRealIoAndRealRuntimes) {
  auto pipe = PollFd::pipe().value();
  simulate({.seed = 1}, [&] {
    const auto refusal = [](auto f) { return message_of<std::logic_error>(f); };
    EXPECT_TRUE(contains(refusal([] { (void)net::listen("127.0.0.1:0"); }), "net::listen is refused"));
    EXPECT_TRUE(contains(refusal([&] { (void)pipe.second.write("x"); }), "inside simulate()"));
    EXPECT_TRUE(contains(refusal([] { run([] {}); }), "inside simulate()"));
    EXPECT_TRUE(contains(refusal([] { simulate([] {}); }), "inside simulate()"));
  });
}

TEST(Simulate, CanBeInspected) {
  simulate({.seed = 1, .procs = 3}, [] {
    go({.name = "sleeper"}, wait_for_cancellation);
    sleep_for(1s);
    EXPECT_EQ(procs(), 3);
    EXPECT_EQ(stats().fibers, 2U);
    EXPECT_TRUE(contains(dump_fibers(), "\"sleeper\""));
  });
}

}  // namespace
}  // namespace ramie::test
