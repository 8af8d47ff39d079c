// A fiber that parks in a hook is pinned to its thread, and no other wait may keep that thread from it.

#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <future>
#include <latch>
#include <map>
#include <mutex>
#include <semaphore>
#include <thread>

#include "tests/hooks/descriptors.hpp"
#include "tests/hooks/foreign/library.hpp"

namespace ramie::test {
namespace {

using Action = std::function<void()>;

TEST(Hooks, ACallResumesOnItsThread) {
  run([] {
    TaskGroup group;
    for (int i = 0; i < 30; ++i) {
      group.go([] {
        for (int round = 0; round < 10; ++round, yield()) EXPECT_TRUE(foreign::keeps_its_thread());
      });
    }
  });
}

/// `wait` is called on the thread to which the fiber that calls `signal` is pinned, in a hook.
void expect_no_deadlock(const Action& wait, const Action& signal) {
  run({.procs = 1}, [&] {
    const Pair pair = unix_pair();
    Task<void> signaller = start([&] {
      get(pair.near);
      signal();
    });
    put(pair.far, "x");
    wait();
    signaller.join();
  });
}

TEST(Hooks, TheStandardLibrarysWaitsSpareAPinnedFiber) {
  std::promise<void> promise;
  std::future<void> future = promise.get_future();
  expect_no_deadlock([&] { future.get(); }, [&] { promise.set_value(); });

  std::promise<void> timed;
  std::future<void> timed_future = timed.get_future();
  expect_no_deadlock([&] { EXPECT_EQ(timed_future.wait_for(1h), std::future_status::ready); },
                     [&] { timed.set_value(); });

  std::mutex mutex;
  std::condition_variable changed;
  bool ready = false;
  expect_no_deadlock(
      [&] {
        std::unique_lock lock(mutex);
        changed.wait(lock, [&] { return ready; });
      },
      [&] {
        const std::lock_guard lock(mutex);
        ready = true;
        changed.notify_one();
      });

  std::atomic<bool> flag = false;
  expect_no_deadlock([&] { flag.wait(false); },
                     [&] {
                       flag = true;
                       flag.notify_one();
                     });

  std::binary_semaphore semaphore(0);
  expect_no_deadlock([&] { semaphore.acquire(); }, [&] { semaphore.release(); });

  sem_t posix{};
  sem_init(&posix, 0, 0);
  expect_no_deadlock([&] { EXPECT_EQ(sem_wait(&posix), 0); }, [&] { sem_post(&posix); });

  std::latch latch(1);
  std::thread thread([&] { latch.wait(); });
  expect_no_deadlock([&] { thread.join(); }, [&] { latch.count_down(); });
}

TEST(Hooks, ACallThatNeverWaitsStillLetsPinnedFibersRun) {
  const Pair pair = unix_pair();
  char byte = 0;
  iovec piece{&byte, 1};
  mmsghdr message{};
  message.msg_hdr = {.msg_iov = &piece, .msg_iovlen = 1};
  const std::function<long()> calls[] = {
      [&] { return recv(pair.near, &byte, 1, MSG_DONTWAIT); },
      [&] { return recvmmsg(pair.near, &message, 1, MSG_DONTWAIT, nullptr); }};
  for (const auto& call : calls) {
    byte = 0;
    expect_no_deadlock(
        [&] {
          while (call() < 0) continue;
        },
        [&] { put(pair.far, "x"); });
    EXPECT_EQ(byte, 'x');
  }

  const Fd counter(eventfd(0, EFD_NONBLOCK));
  eventfd_t count = 0;
  expect_no_deadlock(
      [&] {
        while (read(counter, &count, sizeof count) < 0) continue;
      },
      [&] { eventfd_write(counter, 1); });

  Port port(SOCK_STREAM | SOCK_NONBLOCK);
  listen(port.fd, 1);
  const Fd client(socket(AF_INET, SOCK_STREAM, 0));
  expect_no_deadlock(
      [&] {
        while (close(accept(port.fd, nullptr, nullptr)) != 0) continue;
      },
      [&] { EXPECT_EQ(port.connect_from(client), 0); });
}

TEST(Hooks, FibersQueueForALockOrAnInitialiserWithoutAThreadEach) {
  run({.procs = 1, .max_threads = 2}, [] {
    const int count = scaled(300);
    std::mutex mutex;
    int counter = 0;
    TaskGroup group;
    for (int i = 0; i < count; ++i) {
      group.go([&] {
        static const int step = usleep(2000) + 1;
        const std::lock_guard guard(mutex);
        const int before = counter;
        usleep(10);
        counter = before + step;
      });
    }
    group.wait();
    EXPECT_EQ(counter, count);
  });
}

TEST(Hooks, HandlersThatArriveOneByOneAreSpreadOverTheThreads) {
  constexpr int handlers = 40;
  const Pair arrivals = unix_pair();
  const Pair silence = unix_pair();
  const Chan<long> threads(1);
  Runtime runtime({.procs = 2});
  runtime.go([&] {
    while (get(arrivals.near) > 0) {
      go([&] {
        threads.send(syscall(SYS_gettid));
        get(silence.near);
      });
    }
  });
  std::map<long, int> residents;
  for (int i = 0; i < handlers; ++i) {
    // Only a sleeping thread takes one in.
    for (auto seen = ~0UL; std::exchange(seen, stats().failed_searches) != stats().failed_searches;)
      sleep_for(2ms);
    put(arrivals.far, "c");
    ++residents[threads.recv().value()];
  }
  for (const auto& [thread, count] : residents) EXPECT_LT(count, handlers - 2);
}

}  // namespace
}  // namespace ramie::test
