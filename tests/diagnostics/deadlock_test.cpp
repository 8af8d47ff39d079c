#include <sys/timerfd.h>

#include <mutex>
#include <thread>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

/// Longer than the monitor takes to look for a deadlock.
constexpr auto long_wait = 400ms;

TEST(Deadlock, ListsEachFibersNameWaitAndSpawnSiteAndUnwindsThem) {
  const auto witness = std::make_shared<int>();
  const int line = __LINE__ + 3;
  const std::string what = message_of<Deadlock>([&] {
    run([&] {
      go({.name = "sender"}, [witness] { Chan<int>().send(1); });
      Chan<int>().recv();
    });
  });
  const std::string site = __FILE__ ":" + std::to_string(line);
  EXPECT_TRUE(contains(what, "\"sender\" (spawned at " + site + ") is waiting on a channel send")) << what;
  EXPECT_TRUE(contains(what, "\"main\"") && contains(what, "a channel receive")) << what;
  EXPECT_EQ(witness.use_count(), 1);
}

TEST(Deadlock, IsThrownForALockCycleThatCannotBeUnwound) {
  testing::internal::CaptureStderr();
  const std::string what = message_of<Deadlock>([] {
    run([] {
      Mutex first;
      Mutex second;
      Barrier both_locked(2);
      const auto lock_both = [&](Mutex& outer, Mutex& inner) {
        const std::lock_guard one(outer);
        both_locked.arrive_and_wait();
        const std::lock_guard two(inner);
      };
      const auto other = spawn([&] { lock_both(second, first); });
      lock_both(first, second);
    });
  });
  EXPECT_TRUE(contains(testing::internal::GetCapturedStderr(), "abandoning"));
  EXPECT_TRUE(contains(what, "Mutex::lock")) << what;
}

TEST(Deadlock, IsNotHiddenByATimeoutThatNeverFired) {
  const auto program = [] {
    const Chan<int> once;
    go([once] { once.send(1); });
    EXPECT_TRUE(once.recv_for(24h));
    once.recv();
  };
  EXPECT_THROW(run(program), Deadlock);
}

TEST(Deadlock, WaitsForATimer) {
  EXPECT_TRUE(run([] { return after(long_wait).recv(); }));
}

TEST(Deadlock, WaitsForATimeoutAroundRun) {
  const auto result = with_timeout(long_wait, [] { run([] { Chan<int>().recv(); }); });
  EXPECT_EQ(result.error(), Error::timed_out);
}

TEST(Deadlock, WaitsForADescriptor) {
  run([] {
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    const itimerspec once{.it_value = {0, std::chrono::nanoseconds(long_wait).count()}};
    ASSERT_EQ(timerfd_settime(timer, 0, &once, nullptr), 0);
    char expirations[8];
    EXPECT_TRUE(PollFd::adopt(timer).value().read(expirations));
  });
}

TEST(Deadlock, WaitsForABlockingCall) {
  EXPECT_NO_THROW(
      run([] { spawn([] { blocking([] { std::this_thread::sleep_for(long_wait); }); }).join(); }));
}

TEST(Deadlock, WaitsForAPlainThreadAndIsThrownOnceThatHasGone) {
  const Chan<int> late;
  std::jthread sender([late] {
    std::this_thread::sleep_for(long_wait);
    late.send(1);
  });
  bool received = false;
  const auto program = [&] {
    received = late.recv().has_value();
    late.recv();
  };
  EXPECT_THROW(run(program), Deadlock);
  EXPECT_TRUE(received);
}

}  // namespace
}  // namespace ramie::test
