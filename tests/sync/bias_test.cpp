// A lock that one worker keeps taking is biased to it, and another thread can take that away at any moment.

#include <atomic>
#include <shared_mutex>
#include <thread>

#include "runtime/os/barrier.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

/// Runs `use` all the time on a fiber, and now and then on a plain thread. Gives how often it ran.
long hammer_and_interrupt(auto use) {
  std::atomic<long> uses = 0;
  std::atomic<bool> finished = false;
  long interruptions = 0;
  std::jthread interrupter([&] {
    for (; interruptions < scaled(300); ++interruptions) {
      const long enough_for_a_bias = uses + scaled(20'000);
      while (uses < enough_for_a_bias) sleep_for(20us);
      use();
    }
    finished = true;
  });
  run([&] {
    for (long count = 1; !finished; ++count) {
      use();
      uses.store(count, std::memory_order_relaxed);
    }
  });
  interrupter.join();
  return uses + interruptions;
}

TEST(Bias, IsGivenToAWorkerAndTakenAwayByAnotherThread) {
  if (under_tsan || !detail::SplitBarrier().is_lopsided()) GTEST_SKIP() << "no lock is biased here";
  detail::BiasedLock lock;
  const auto is_biased = [&] {
    detail::SpinLock& held = lock.take();
    held.unlock();
    return &held != &lock.spin_lock();
  };
  run([&] {
    EXPECT_FALSE(is_biased());
    while (!is_biased()) continue;
    std::jthread([&] { EXPECT_FALSE(is_biased()); }).join();
    EXPECT_FALSE(is_biased());
  });
}

TEST(Bias, AMutexStillExcludes) {
  Mutex mutex;
  long counter = 0;
  const long uses = hammer_and_interrupt([&] {
    const std::lock_guard guard(mutex);
    ++counter;
  });
  EXPECT_EQ(counter, uses);
}

TEST(Bias, ASharedMutexStillExcludes) {
  SharedMutex mutex;
  long counter = 0;
  long copy = 0;
  const long uses = hammer_and_interrupt([&] {
    std::lock_guard{mutex}, copy = ++counter;
    const std::shared_lock guard(mutex);
    if (copy != counter) ADD_FAILURE() << "a reader saw a writer at work";
  });
  EXPECT_EQ(counter, uses);
}

TEST(Bias, AChannelAndAGroupLoseNothing) {
  const Chan<long> counter(1);
  counter.send(0);
  WaitGroup group;
  const long uses = hammer_and_interrupt([&] {
    group.add();
    counter.send(counter.recv().value() + 1);
    group.done();
  });
  group.wait();
  EXPECT_EQ(counter.recv(), uses);
}

}  // namespace
}  // namespace ramie::test
