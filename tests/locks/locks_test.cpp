#include <pthread.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <stdexcept>
#include <thread>

#include "runtime/locks/parking_lot.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

constexpr int contenders = 12;

/// Runs `body(i)` on `count` fibers, all pinned to one thread before any of them goes on.
void as_neighbours(int count, auto body) {
  run({.procs = 1}, [&] {
    std::atomic<int> pinned = 0;
    TaskGroup group;
    for (int i = 0; i < count; ++i) {
      group.go([&, i] {
        const Pin pin;
        ++pinned;
        yield_until([&] { return pinned == count; });
        body(i);
      });
    }
  });
}

void on_fibers(int count, auto body) {
  TaskGroup group;
  for (int i = 0; i < count; ++i) group.go([&, i] { body(i); });
}

void as_free_fibers(int count, auto body) {
  run([&] { on_fibers(count, body); });
}

/// Each fiber updates a counter in two halves, with waits of several kinds in between.
template <class Lock>
void expect_exclusion() {
  constexpr int rounds = 3;
  Lock lock;
  int counter = 0;
  const auto body = [&](int) {
    for (int round = 0; round < rounds; ++round) {
      const std::lock_guard guard(lock);
      const int before = counter;
      const Chan<int> reply;
      go([reply] { reply.send(1); });
      const int step = reply.recv().value_or(0);
      yield();
      sleep_for(50us);
      counter = before + step;
    }
  };
  as_free_fibers(contenders, body);
  EXPECT_EQ(counter, contenders * rounds);
  as_neighbours(contenders, body);
  EXPECT_EQ(counter, 2 * contenders * rounds);
  simulate({.seed = 1}, [&] { on_fibers(contenders, body); });
  EXPECT_EQ(counter, 3 * contenders * rounds);
}

TEST(Locks, MutexHeldAcrossAWaitExcludes) { expect_exclusion<std::mutex>(); }
TEST(Locks, RecursiveMutexHeldAcrossAWaitExcludes) { expect_exclusion<std::recursive_mutex>(); }
TEST(Locks, SharedMutexHeldAcrossAWaitExcludes) { expect_exclusion<std::shared_mutex>(); }

/// One neighbour holds `lock` and waits while the other runs `other`.
void while_a_neighbour_holds(auto& lock, auto other) {
  Event held;
  Event done;
  as_neighbours(2, [&](int i) {
    if (i == 0) {
      const std::lock_guard guard(lock);
      held.set();
      done.wait();
    } else {
      held.wait();
      other();
      done.set();
    }
  });
}

TEST(Locks, ANeighbourDoesNotPassForTheOwner) {
  std::recursive_timed_mutex mutex;
  while_a_neighbour_holds(mutex, [&] {
    EXPECT_FALSE(mutex.try_lock());
    const auto start = Clock::now();
    EXPECT_FALSE(mutex.try_lock_for(2ms));
    EXPECT_GE(Clock::now() - start, 2ms);
    EXPECT_FALSE(mutex.try_lock_until(std::chrono::system_clock::now() + 1ms));
  });
  std::shared_timed_mutex shared;
  while_a_neighbour_holds(shared, [&] {
    EXPECT_FALSE(shared.try_lock_shared());
    EXPECT_FALSE(shared.try_lock_shared_for(1ms));
    EXPECT_FALSE(shared.try_lock_for(1ms));
  });
}

TEST(Locks, TheOwnerReentersAfterAWait) {
  std::recursive_mutex recursive;
  pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  as_neighbours(3, [&](int) {
    const std::lock_guard outer(recursive);
    EXPECT_EQ(pthread_mutex_lock(&checked), 0);
    sleep_for(100us);
    const std::unique_lock inner(recursive, std::try_to_lock);
    EXPECT_TRUE(inner.owns_lock());
    if (!under_tsan) {  // Which reports it.
      EXPECT_EQ(pthread_mutex_lock(&checked), EDEADLK);
    }
    sleep_for(100us);
    EXPECT_EQ(pthread_mutex_unlock(&checked), 0);
  });
}

TEST(Locks, ReadersShareAcrossAWait) {
  std::shared_mutex mutex;
  Barrier all_inside(contenders);
  const auto body = [&](int) {
    const std::shared_lock lock(mutex);
    all_inside.arrive_and_wait();
  };
  as_free_fibers(contenders, body);
  as_neighbours(contenders, body);
  EXPECT_TRUE(std::unique_lock(mutex, std::try_to_lock).owns_lock());
}

TEST(Locks, ManyLocksAreHeldAtOnceAndReleasedInAnyOrder) {
  std::array<std::mutex, 40> mutexes;
  int counter = 0;
  as_neighbours(3, [&](int) {
    for (std::mutex& mutex : mutexes) mutex.lock();
    const int before = counter;
    const auto thread = gettid();
    sleep_for(100us);
    EXPECT_EQ(gettid(), thread);
    counter = before + 1;
    for (std::mutex& mutex : mutexes) mutex.unlock();
  });
  EXPECT_EQ(counter, 3);
}

// Publishing allocates, and an allocator takes all of its own locks before a fork().
TEST(Locks, AnyNumberAreHeldWithoutPublishingOne) {
  std::array<std::mutex, under_tsan ? 40 : 1200> mutexes;  // ThreadSanitizer follows no more than 64.
  run([&] {
    for (std::mutex& mutex : mutexes) mutex.lock();
    EXPECT_FALSE(detail::parking_lot::any_published());
    for (std::mutex& mutex : mutexes) mutex.unlock();
  });
}

TEST(Locks, AReleasedLockCostsNoThread) {
  std::mutex mutex;
  run({.procs = 1, .max_threads = 1}, [&] {
    const Chan<int> values;
    const Task<void> sender = spawn([&] {
      std::unique_lock(mutex).unlock();
      values.send(7);
    });
    std::unique_lock(mutex).unlock();
    EXPECT_EQ(values.recv(), 7);
  });
}

TEST(Locks, AConditionVariableWakesNeighboursAndFreeFibers) {
  std::mutex mutex;
  std::condition_variable changed;
  int turn = 0;
  const auto body = [&](int i) {
    std::unique_lock lock(mutex);
    sleep_for(20us);  // So that others are parked for the mutex when the wait releases it.
    changed.wait(lock, [&] { return turn % contenders == i; });
    sleep_for(20us);
    ++turn;
    changed.notify_all();
    EXPECT_FALSE(changed.wait_for(lock, 100us, [] { return false; }));
  };
  as_neighbours(contenders, body);
  as_free_fibers(contenders, body);
  EXPECT_EQ(turn, 2 * contenders);
}

/// A plain thread holds `lock`, and lets it go only when the neighbour of a fiber in `contend` has run. That
/// neighbour runs `after_release` once the thread has ended.
void while_a_thread_holds(auto& lock, auto contend, auto after_release) {
  Event held;
  Event contending;
  Event may_release;
  std::jthread holder([&] {
    const std::lock_guard guard(lock);
    held.set();
    may_release.wait();
  });
  as_neighbours(2, [&](int i) {
    if (i == 0) {
      held.wait();
      contending.set();
      contend();
      EXPECT_TRUE(may_release.is_set());
    } else {
      contending.wait();
      may_release.set();
      holder.join();
      after_release();
    }
  });
}

TEST(Locks, AThreadThatHoldsALockCanWaitForAContendersNeighbour) {
  std::mutex mutex;
  while_a_thread_holds(mutex, [&] { const std::lock_guard guard(mutex); }, [] {});
}

TEST(Locks, ANeighbourThatTakesASharedMutexFirstIsNoDeadlock) {
  std::shared_mutex mutex;
  const auto contend = [&] { EXPECT_NO_THROW(std::unique_lock(mutex).unlock()); };
  while_a_thread_holds(mutex, contend, [&] {
    const std::lock_guard guard(mutex);
    sleep_for(30ms);
  });
}

TEST(Locks, ACycleOfMutexesHeldAcrossAWaitIsADeadlock) {
  const auto program = [] {
    std::mutex first;
    std::mutex second;
    Barrier all_in_place(3);
    const auto lock_both = [&](std::mutex& outer, std::mutex& inner) {
      const std::lock_guard one(outer);
      yield();
      all_in_place.arrive_and_wait();
      const std::lock_guard two(inner);
    };
    const auto bystander = spawn([&] {
      all_in_place.arrive_and_wait();
      const std::lock_guard guard(first);
    });
    const auto other = spawn([&] { lock_both(second, first); });
    lock_both(first, second);
  };
  testing::internal::CaptureStderr();
  const std::string what = message_of<Deadlock>([&] { run(program); });
  EXPECT_TRUE(contains(testing::internal::GetCapturedStderr(), "abandoning"));
  EXPECT_TRUE(contains(what, "a pthread lock")) << what;
  EXPECT_FALSE(detail::parking_lot::any_published());
}

TEST(Locks, ALongQueueForAMutexIsNoDeadlock) {
  run([] {
    std::mutex mutex;
    TaskGroup group;
    const std::lock_guard guard(mutex);
    yield();
    for (int i = 0; i < 3; ++i) group.go([&] { const std::lock_guard queued(mutex); });
    const auto parked = [] { return contains(dump_fibers(), "a pthread lock"); };
    while (!parked()) sleep_for(10ms);
  });
}

TEST(Locks, AGeneratorsLockCountsAsItsFibers) {
  std::recursive_mutex mutex;
  int counter = 0;
  const auto body = [&](int) {
    Generator<int> locked_reads([&](auto& yield) {
      const std::lock_guard guard(mutex);
      yield(counter);
    });
    for (const int before : locked_reads) {
      sleep_for(50us);
      counter = before + 1;
    }
  };
  as_free_fibers(contenders, body);
  as_neighbours(contenders, body);
  EXPECT_EQ(counter, 2 * contenders);
}

std::atomic<int> initialisations = 0;

template <int Which>
int slowly_initialised() {
  static const int value = [] {
    sleep_for(2ms);
    if (++initialisations % 2 == 1) throw std::runtime_error("the first attempt");
    return 42;
  }();
  return value;
}

/// The first run of the initialiser throws, and the second gives 42.
void expect_one_failure(auto start_fibers, auto get) {
  std::atomic<int> failures = 0;
  const int before = initialisations;
  start_fibers([&](int) {
    if (!message_of<std::runtime_error>([&] { EXPECT_EQ(get(), 42); }).empty()) ++failures;
  });
  EXPECT_EQ(failures, 1);
  EXPECT_EQ(initialisations - before, 2);
}

constexpr auto neighbours = [](auto body) { as_neighbours(contenders, body); };
constexpr auto free_fibers = [](auto body) { as_free_fibers(contenders, body); };

TEST(Locks, AStaticInitialiserMayWaitAndThrow) {
  expect_one_failure(free_fibers, slowly_initialised<0>);
  expect_one_failure(neighbours, slowly_initialised<1>);
}

TEST(Locks, CallOnceMayWaitAndThrow) {
  const auto check = [](auto start_fibers) {
    std::once_flag flag;
    int value = 0;
    expect_one_failure(start_fibers, [&] {
      std::call_once(flag, [&] {
        sleep_for(2ms);
        if (++initialisations % 2 == 1) throw std::runtime_error("the first attempt");
        value = 42;
      });
      return value;
    });
  };
  check(free_fibers);
  check(neighbours);
}

}  // namespace
}  // namespace ramie::test
