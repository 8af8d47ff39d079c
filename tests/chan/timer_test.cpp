#include <malloc.h>

#include <memory>
#include <vector>

#include "tests/chan/support.hpp"

namespace ramie::test {
namespace {

/// Bytes that the program holds from malloc. A sanitizer's allocator is not counted.
long heap_in_use() {
  const auto info = mallinfo2();
  return static_cast<long>(info.uordblks + info.hblkhd);
}

TEST(Timer, FiresOnceAndNeverEarlyEvenWithoutARuntime) {
  const auto start = Clock::now();
  const Receiver<Clock::time_point> timer = after(2ms);
  const Clock::time_point due = timer.recv_for(1h).value();
  EXPECT_TRUE(start + 2ms <= due && due <= Clock::now());
  EXPECT_EQ(timer.recv_for(1ms).error(), Error::timed_out);
  EXPECT_TRUE(after(-1s).try_recv());
  EXPECT_FALSE(after(std::chrono::hours::max()).recv_for(1ms));
}

TEST(Timer, StopAndResetLeaveNoStaleValue) {
  const Timer timer(0s);
  EXPECT_TRUE(timer.stop());
  EXPECT_FALSE(timer.stop() || timer.try_recv());
  EXPECT_FALSE(timer.reset(0s));
  EXPECT_TRUE(timer.reset(1h));
  EXPECT_FALSE(timer.try_recv());
  timer.reset(1ms);
  EXPECT_TRUE(timer.channel().recv());
  EXPECT_FALSE(timer.stop());
}

TEST(Timer, ResetReachesThoseWhoAlreadyWait) {
  run([] {
    const Timer timer(1h);
    auto receiver = spawn_parked([&] { timer.recv(); });
    timer.reset(1ms);
    receiver.join();

    const Chan<int> idle;
    auto selector = spawn_parked([&] { select(on_recv(idle, [] {}), on_recv(timer, [] {})); });
    timer.reset(1h);
    timer.reset(1ms);
    selector.join();
  });
}

TEST(Timer, FiresForAWaiterAfterItsLastHandleHasGone) {
  run([] {
    auto timer = std::make_unique<Timer>();
    auto first = spawn_parked([&] { timer->recv(); });
    auto second = spawn_parked([&] { select(on_recv(*timer, [] {})); });
    EXPECT_TRUE(ends_cancelled(first));
    timer->reset(1ms);
    timer.reset();
    second.join();
  });
}

TEST(Ticker, KeepsItsPhaseAndDropsMissedTicks) {
  run([] {
    const Ticker ticker(1ms);
    const Clock::time_point first = ticker.recv_for(1h).value();
    sleep_for(5ms);
    const Clock::time_point missed = ticker.try_recv().value();
    const Clock::time_point next = ticker.recv_for(1h).value();
    EXPECT_TRUE(first < missed && next - first > 5ms && (next - first) % 1ms == 0ms);
    sleep_for(2ms);
    ticker.stop();
    EXPECT_FALSE(ticker.recv_for(2ms));
    ticker.reset(100us);
    EXPECT_TRUE(ticker.recv());
    EXPECT_TRUE(contains(message_of<std::invalid_argument>([&] { ticker.reset(0s); }), "period"));
  });
}

TEST(AfterFunc, CallsOnceForEachStartThatIsNotStopped) {
  const Chan<int> calls(4);
  run([calls] {
    AfterFunc later(1h, [calls] { calls.send(1); });
    EXPECT_TRUE(later.reset(1ms));
    calls.recv();
    EXPECT_FALSE(later.reset(1h));
    EXPECT_TRUE(later.stop());
    AfterFunc(1ms, [calls] { calls.send(2); });  // NOLINT(*-unused-raii)
    EXPECT_TRUE(calls.recv() == 2);
  });
  EXPECT_EQ(calls.size(), 0U);
}

TEST(Timer, AMillionPendingTakeMemoryInProportion) {
  const int count = scaled(1'000'000);
  std::vector<Timer> timers;
  timers.reserve(count);
  const long before = heap_in_use();
  for (int i = 0; i < count; ++i) timers.emplace_back(i % 2 == 0 ? 1h : 0h);
  EXPECT_LE(heap_in_use() - before, 160L * count);
  int fired = 0;
  for (const Timer& timer : timers) fired += timer.try_recv() ? 1 : 0;
  EXPECT_EQ(fired, count / 2);
}

TEST(Timer, TenMillionCancelledLeaveNothing) {
  run([] {
    const Chan<int> ping;
    go([ping] {
      for (;;) ping.send(0);
    });
    const long before = heap_in_use();
    for (int i = 0; i < scaled(10'000'000); ++i) {
      const Timer timer(no_deadline - 1h);
      if (i % 2 == 0) timer.stop();
      if (i % 101 == 0) select(on_recv(ping, [] {}), on_recv(timer, [] {}));
    }
    EXPECT_LT(heap_in_use() - before, 256 << 10);
  });
}

}  // namespace
}  // namespace ramie::test
