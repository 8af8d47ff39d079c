#include <array>
#include <cstring>

#include "tests/sync/common.hpp"

namespace ramie::test {
namespace {

constinit Mutex static_mutex;
constinit SharedMutex static_shared_mutex;
constinit CondVar static_cond_var;
constinit Semaphore static_semaphore{1};
constinit Event static_event;

/// The waiter destroys the primitive and overwrites it at once; a late write by the waker shows in the bytes.
template <class T>
bool survives_destruction(auto prepare, auto signal, auto wait) {
  return run([&] {
    bool intact = true;
    for (int round = 0; round < scaled(300); ++round) {
      alignas(T) std::array<unsigned char, sizeof(T)> bytes{};
      T* primitive = prepare(bytes.data());
      {
        const std::jthread waker([&] { signal(*primitive); });
        if (round % 2 == 0) std::this_thread::yield();
        wait(*primitive);
        primitive->~T();
        bytes.fill(0xA5);
      }
      for (const unsigned char byte : bytes) intact &= byte == 0xA5;
    }
    return intact;
  });
}

template <class T>
T* make_locked(void* place) {
  T* mutex = new (place) T;
  mutex->lock();
  return mutex;
}

/// Hogs give the lock up only to take it again. Returns once `victim` has got through.
void run_beside_hogs(auto hog, auto victim) {
  run([&] {
    std::atomic<bool> served = false;
    std::atomic<int> rounds = 0;
    TaskGroup hogs;
    for (int i = 0; i < 4; ++i) {
      hogs.go([&] {
        for (; !served; ++rounds) hog();
      });
    }
    yield_until([&] { return rounds > 20; });
    victim();
    served = true;
  });
}

template <template <class> class Guard, class M>
auto hold_across_yield(M& mutex) {
  return [&mutex] {
    const Guard<M> guard(mutex);
    yield();
  };
}

TEST(Primitives, MayBeDestroyedRightAfterTheLastWait) {
  const auto unlock = [](auto& mutex) { mutex.unlock(); };
  const auto pass = [](auto& mutex) { const std::lock_guard guard(mutex); };
  const auto wait = [](auto& primitive) { primitive.wait(); };
  EXPECT_TRUE(survives_destruction<Mutex>(make_locked<Mutex>, unlock, pass));
  EXPECT_TRUE(survives_destruction<SharedMutex>(make_locked<SharedMutex>, unlock, pass));
  EXPECT_TRUE(survives_destruction<SharedMutex>(make_locked<SharedMutex>, unlock,
                                                [](auto& mutex) { const std::shared_lock guard(mutex); }));
  EXPECT_TRUE(survives_destruction<WaitGroup>([](void* p) { return new (p) WaitGroup(1); },
                                              [](auto& group) { group.done(); }, wait));
  EXPECT_TRUE(survives_destruction<Event>([](void* p) { return new (p) Event; },
                                          [](auto& event) { event.set(); }, wait));
  EXPECT_TRUE(survives_destruction<Semaphore>([](void* p) { return new (p) Semaphore(0); },
                                              [](auto& s) { s.release(2); }, [](auto& s) { s.acquire(); }));
  EXPECT_TRUE(survives_destruction<Barrier>([](void* p) { return new (p) Barrier(2); },
                                            [](auto& b) { b.arrive_and_drop(); },
                                            [](auto& b) { b.arrive_and_wait(); }));
}

TEST(Primitives, MisuseNamesTheMistakeAndChangesNothing) {
  Mutex mutex;
  SharedMutex shared;
  WaitGroup group;
  Once once;
  Barrier barrier(1);
  using Misuse = std::logic_error;
  EXPECT_TRUE(contains(message_of<Misuse>([&] { mutex.unlock(); }), "unlock of an unlocked Mutex"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { shared.unlock(); }), "unlock of an unlocked SharedMutex"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { shared.unlock_shared(); }), "unlock_shared of an unlocked"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { group.done(); }), "negative WaitGroup count"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { group.add(INT64_MIN); }), "negative WaitGroup count"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { group.add(INT64_MAX); }), "overflow"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { once.call([&] { once.call([] {}); }); }), "own function"));
  EXPECT_TRUE(contains(message_of<Misuse>([&] { static_cast<void>(barrier.arrive(2)); }), "Barrier"));
  EXPECT_TRUE(contains(message_of<Misuse>([] { Semaphore(-1); }), "negative"));
  EXPECT_TRUE(throws<std::overflow_error>([] { Semaphore(Semaphore::max()).release(); }));
  group.wait();
  EXPECT_TRUE(mutex.try_lock() && shared.try_lock());
}

TEST(Mutex, ExcludesFibersAndThreadsAcrossWaitsAndTimeouts) {
  int count = 0;
  on_fibers_and_threads(20, 2, [&] {
    for (int i = 0; i < scaled(1000); ++i) {
      std::unique_lock guard(static_mutex, std::defer_lock);
      if (i % 7 != 0 || !guard.try_lock_for(5us)) guard.lock();
      const int seen = count;
      if (i % 50 == 0) yield();
      count = seen + 1;
    }
  });
  EXPECT_EQ(count, 22 * scaled(1000));
}

TEST(Mutex, StarvesNobody) {
  Mutex mutex;
  run_beside_hogs(hold_across_yield<std::lock_guard>(mutex), hold_across_yield<std::lock_guard>(mutex));
  EXPECT_TRUE(mutex.try_lock());
}

TEST(Mutex, TimedLocksGiveUpAndNeverEarly) {
  run([] {
    Mutex mutex;
    mutex.lock();
    const auto start = Clock::now();
    EXPECT_FALSE(mutex.try_lock_for(2ms));
    EXPECT_TRUE(Clock::now() - start >= 2ms);
    EXPECT_FALSE(mutex.try_lock_for(-1s) || mutex.try_lock_until(std::chrono::system_clock::now() + 1ms));
    auto unlocker = spawn([&] { mutex.unlock(); });
    EXPECT_TRUE(mutex.try_lock_until(std::chrono::system_clock::time_point::max()));
  });
}

TEST(Locks, AreNoCancellationPoints) {
  run([] {
    Mutex mutex;
    SharedMutex shared;
    mutex.lock();
    shared.lock();
    auto locker = spawn([&] {
      const std::lock_guard first(mutex);
      const std::shared_lock second(shared);
      return cancelled();
    });
    locker.cancel();
    sleep_for(1ms);
    mutex.unlock();
    sleep_for(1ms);
    shared.unlock();
    EXPECT_TRUE(locker.join());
  });
}

TEST(SharedMutex, ReadersNeverSeeAWriterAtWork) {
  int left = 0;
  int right = 0;
  std::atomic<int> torn = 0;
  on_fibers_and_threads(20, 2, [&] {
    for (int i = 0; i < scaled(500) * 4; ++i) {
      if (i % 4 == 0) {
        std::unique_lock guard(static_shared_mutex, std::try_to_lock);
        if (!guard && !guard.try_lock_for(5us)) guard.lock();
        ++left;
        if (i % 64 == 0) yield();
        ++right;
      } else {
        std::shared_lock guard(static_shared_mutex, 5us);
        if (!guard) guard.lock();
        const int seen = left;
        if (i % 61 == 0) yield();
        if (seen != right) ++torn;
      }
    }
  });
  EXPECT_EQ(torn, 0);
  EXPECT_EQ(right, 22 * scaled(500));
}

TEST(SharedMutex, StarvesNeitherSide) {
  SharedMutex mutex;
  const auto read = hold_across_yield<std::shared_lock>(mutex);
  const auto write = hold_across_yield<std::lock_guard>(mutex);
  run_beside_hogs(read, write);
  run_beside_hogs(write, read);
  run_beside_hogs(write, write);
  EXPECT_TRUE(mutex.try_lock());
}

TEST(SharedMutex, AWriterThatGivesUpLetsTheReadersBehindItIn) {
  run([] {
    SharedMutex mutex;
    const std::shared_lock first(mutex);
    auto writer = spawn([&] { return mutex.try_lock_for(3ms); });
    sleep_for(1ms);
    const std::shared_lock second(mutex);
    EXPECT_FALSE(writer.join());
  });
}

TEST(CondVar, LosesNoNotificationAmongFibersAndThreads) {
  int free_seats = 2;
  int visits = 0;
  on_fibers_and_threads(10, 2, [&] {
    for (int i = 0; i < scaled(200); ++i) {
      std::unique_lock guard(static_mutex);
      static_cond_var.wait(guard, [&] { return free_seats > 0; });
      --free_seats;
      guard.unlock();
      if (i % 8 == 0) yield();
      guard.lock();
      ++free_seats;
      ++visits;
      static_cond_var.notify_one();
    }
  });
  EXPECT_EQ(visits, 12 * scaled(200));
}

TEST(CondVar, HoldsTheLockAgainAfterATimeoutOrCancellation) {
  run([] {
    Mutex mutex;
    CondVar changed;
    std::unique_lock guard(mutex);
    changed.notify_all();
    EXPECT_TRUE(changed.wait_for(guard, 1ms) == std::cv_status::timeout);
    EXPECT_FALSE(changed.wait_for(guard, 1ms, [] { return false; }));
    EXPECT_TRUE(times_out([&] { changed.wait(guard); }));
    EXPECT_TRUE(guard.owns_lock() && !mutex.try_lock());
  });
}

TEST(CondVar, MayBeDestroyedOnceAllAreNotified) {
  run([] {
    Mutex mutex;
    auto changed = std::make_unique<CondVar>();
    int waiting = 0;
    TaskGroup group;
    for (int i = 0; i < 8; ++i) {
      group.go([&] {
        std::unique_lock guard(mutex);
        ++waiting;
        changed->wait(guard);
        --waiting;
      });
    }
    yield_until([&] { return std::lock_guard(mutex), waiting == 8; });
    changed->notify_all();
    changed.reset();
    group.wait();
    EXPECT_EQ(waiting, 0);
  });
}

TEST(Semaphore, KeepsEveryPermitUnderTimeoutsAndCancellations) {
  int count = 0;
  on_fibers_and_threads(10, 2, [&] {
    for (int i = 0; i < scaled(300); ++i) {
      const auto acquire = [] { static_semaphore.acquire(); };
      if (!static_semaphore.try_acquire_for(2us) && !with_timeout(5us, acquire)) acquire();
      const int seen = count;
      if (i % 16 == 0) yield();
      count = seen + 1;
      static_semaphore.release();
    }
  });
  EXPECT_EQ(count, 12 * scaled(300));
  EXPECT_TRUE(static_semaphore.try_acquire() && !static_semaphore.try_acquire());
  static_semaphore.release();
}

TEST(Semaphore, StarvesNobody) {
  Semaphore semaphore(2);
  const auto use = [&] {
    semaphore.acquire();
    yield();
    semaphore.release();
  };
  run_beside_hogs(use, use);
  EXPECT_TRUE(semaphore.try_acquire() && semaphore.try_acquire() && !semaphore.try_acquire());
}

TEST(Event, ReleasesFibersAndThreadsAndStaysSetUntilReset) {
  std::atomic<int> arrived = 0;
  on_fibers_and_threads(10, 2, [&] { ++arrived == 12 ? static_event.set() : static_event.wait(); });
  EXPECT_TRUE(static_event.wait_for(0s));
  static_event.reset();
  EXPECT_FALSE(static_event.wait_for(1ms));
}

TEST(Primitives, CancellationStopsOnlyWaitsThatWouldPark) {
  const auto check = [] {
    Event event;
    Semaphore semaphore(0);
    EXPECT_TRUE(times_out([&] { event.wait(); }) && times_out([&] { event.wait_for(24h); }));
    EXPECT_TRUE(times_out([&] { semaphore.acquire(); }));
    event.set();
    semaphore.release();
    EXPECT_TRUE(with_timeout(0s, [&] { event.wait(), semaphore.acquire(); }).has_value());
  };
  run(check);
  check();
}

TEST(Barrier, RunsItsCompletionBetweenPhases) {
  int phase = 0;
  std::atomic<int> out_of_step = 0;
  Barrier barrier(7, [&] { yield(), ++phase; });
  on_fibers_and_threads(6, 1, [&] {
    for (int i = 1; i <= 40; ++i) {
      if (!with_timeout(20us, [&] { barrier.arrive_and_wait(); })) barrier.arrive_and_wait();
      if (phase != i) ++out_of_step;
    }
  });
  EXPECT_EQ(out_of_step, 0);
}

TEST(Barrier, ForgetsACancelledArrivalAndADroppedParty) {
  run([] {
    Barrier barrier(2);
    EXPECT_TRUE(times_out([&] { barrier.arrive_and_wait(); }));
    const auto token = barrier.arrive();
    EXPECT_TRUE(times_out([&] { barrier.wait(token); }));
    barrier.arrive_and_drop();
    barrier.wait(token);
    barrier.arrive_and_wait();
  });
}

TEST(Once, RunsUntilOneCallReturnsWhileTheOthersWait) {
  Once once;
  int calls = 0;
  std::atomic<int> early = 0;
  on_fibers_and_threads(10, 2, [&] {
    const auto set_up = [&](int failures) {
      sleep_for(1ms);
      if (++calls <= failures) throw std::runtime_error("not yet");
    };
    if (!throws<std::runtime_error>([&] { call_once(once, set_up, 2); }) && calls != 3) ++early;
  });
  EXPECT_TRUE(once.done() && early == 0);
}

TEST(Once, AWaitingCallerCanBeCancelled) {
  run([] {
    Once once;
    Event entered;
    const auto first = spawn([&] { once.call([&] { entered.set(), wait_for_cancellation(); }); });
    entered.wait();
    EXPECT_TRUE(times_out([&] { once.call([] {}); }));
  });
}

TEST(FiberLocal, IsEachFibersAndThreadsOwnAndEndsWithIt) {
  const auto owners = std::make_shared<int>();
  const FiberLocal<std::shared_ptr<int>> owner(owners);
  const FiberLocal<int> count([] { return 10; });
  std::atomic<int> right = 0;
  on_fibers_and_threads(20, 2, [&] {
    for (int i = 0; i < 5; ++i) ++*count, yield();
    if (*count == 15 && *owner == owners) ++right;
  });
  EXPECT_EQ(right, 22);
  EXPECT_EQ(owners.use_count(), 2);
}

TEST(FiberLocal, ADestructorMayWaitInACancelledFiberAndEndsBeforeItsGroup) {
  static const FiberLocal<int> older;
  static const FiberLocal<int> unused(100);
  struct Flusher {
    ~Flusher() { sleep_for(1ms), *flushed = *older + *unused; }
    int* flushed = nullptr;
  };
  const FiberLocal<Flusher> flusher;
  run([&] {
    int flushed = 0;
    TaskGroup group;
    group.go([&] { *older = 7, flusher->flushed = &flushed, wait_for_cancellation(); });
    group.cancel();
    group.wait();
    EXPECT_EQ(flushed, 107);
  });
}

TEST(FiberLocal, ShortLivedOnesStartFreshAndDoNotPileUp) {
  run([] {
    const auto owners = std::make_shared<int>();
    int stale = 0;
    for (int i = 0; i < 1000; ++i) {
      const FiberLocal<std::shared_ptr<int>> local;
      if (std::exchange(*local, owners) != nullptr) ++stale;
    }
    EXPECT_TRUE(stale == 0 && owners.use_count() == 2);
  });
}

}  // namespace
}  // namespace ramie::test
