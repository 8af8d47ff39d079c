#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/support/process.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

using testing::ExitedWithCode;
using testing::internal::CaptureStderr;
using testing::internal::GetCapturedStderr;

TEST(Run, ReturnsOrRethrowsAndMayBeCalledAgain) {
  int target = 0;
  EXPECT_EQ(*run([] { return std::make_unique<int>(3); }), 3);
  EXPECT_EQ(&run([&]() -> int& { return target; }), &target);
  EXPECT_THROW(run([] { throw std::range_error("x"); }), std::range_error);
  EXPECT_EQ(run([] { return run([] { return 4; }); }), 4);
}

TEST(Run, GivesTheFirstFiberALargeStack) {
  EXPECT_TRUE(run([] {
    volatile char buffer[4 << 20];
    buffer[0] = 1;
    return buffer[0] == 1;
  }));
}

TEST(Go, TakesMoveOnlyLargeAndAlignedClosuresAndArguments) {
  struct alignas(256) Wide {
    std::array<int, 300> values{};
  };
  std::atomic<int> sum = 0;
  run([&] {
    go([&sum, one = std::make_unique<int>(1)] { sum += *one; });
    go([&sum, wide = Wide{{2}}] {
      sum += reinterpret_cast<std::uintptr_t>(&wide) % 256 == 0 ? wide.values[0] : 0;
    });
    go([](std::atomic<int>* to, std::unique_ptr<int> four) { *to += *four; }, &sum, std::make_unique<int>(4));
    go({.name = "named"}, [&sum](int a, int b) { sum += a + b; }, 3, 5);
  });
  EXPECT_EQ(sum, 15);
}

TEST(Go, OutsideARuntimeSaysSo) {
  EXPECT_TRUE(contains(message_of<std::logic_error>([] { go([] {}); }), "inside run()"));
  EXPECT_EQ(try_go([] {}).error(), Error::no_runtime);
}

TEST(Go, RefusesExactlyAtMaxFibersAndGoesOn) {
  run({.max_fibers = 10}, [] {
    const Chan<int> gate;
    int started = 0;
    while (try_go([gate] { gate.recv(); })) ++started;
    EXPECT_EQ(started, 9);
    EXPECT_TRUE(contains(message_of<std::system_error>([] { go([] {}); }), "max_fibers"));
    gate.close();
    yield_until([] { return try_go([] {}).has_value(); });
  });
}

TEST(Go, AClosureThatFailsToCopyCostsNoCredit) {
  struct Uncopyable {
    Uncopyable() = default;
    Uncopyable(const Uncopyable& /*other*/) { throw std::range_error("x"); }
    void operator()() const {}
  };
  run({.max_fibers = 2}, [] {
    const Uncopyable f;
    for (int i = 0; i < 3; ++i) EXPECT_THROW(go(f), std::range_error);
  });
}

TEST(Shutdown, UnwindsEveryFiberAndRunsThoseNotYetStarted) {
  std::atomic<int> started = 0;
  const auto token = std::make_shared<int>();
  run([&] {
    for (int i = 0; i < 300; ++i) {
      go([&started, token, i] {
        const auto local = token;
        ++started;
        if (i % 3 == 0) Chan<int>().recv();
        if (i % 3 == 1) sleep_for(1h);
        for (;;) yield();
      });
      if (i == 150) sleep_for(1ms);
    }
  });
  EXPECT_EQ(started, 300);
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Shutdown, LeavesNoThreadDescriptorOrMapping) {
  const auto busy_run = [] {
    run([] {
      for (int i = 0; i < scaled(20'000); ++i) go(wait_for_cancellation);
      sleep_for(5ms);
    });
  };
  busy_run();  // The sanitizers and glibc keep what their first threads needed.
  const int threads = thread_count();
  const int descriptors = descriptor_count();
  const long address_space = status_bytes("VmSize:");
  busy_run();
  while (thread_count() > threads)
    std::this_thread::yield();  // A joined thread lingers in /proc for a moment.
  EXPECT_EQ(descriptor_count(), descriptors);
  // The stacks took 5 GiB; malloc keeps arenas.
  EXPECT_LT(status_bytes("VmSize:") - address_space, 2L << 30);
}

TEST(Shutdown, AbandonsAndReportsAFiberThatCanNeverWake) {
  static const Chan<int> silent;
  CaptureStderr();
  run([] {
    go({.name = "stubborn"}, [] {
      const Shield shield;
      silent.recv();
    });
  });
  const std::string report = GetCapturedStderr();
  EXPECT_TRUE(contains(report, "abandoning") && contains(report, "\"stubborn\"")) << report;
  EXPECT_EQ(silent.try_send(1).error(), Error::would_block);
}

TEST(Runtime, SeveralCoexistAndATaskOutlivesItsOwn) {
  const Chan<int> link;
  Task<int> task;
  {
    Runtime first;
    Runtime second;
    first.go([link] {
      for (int i = 1; i <= 100; ++i) link.send(i);
      link.close();
    });
    task = second.spawn([link] {
      int sum = 0;
      for (const int value : link) sum += value;
      return sum;
    });
    yield_until([&] { return task.done(); });
  }
  EXPECT_EQ(task.join(), 5050);
}

TEST(Fork, ExecAndSystemWorkInAFiber) {
  run([] {
    EXPECT_EQ(WEXITSTATUS(std::system("exit 3")), 3);
    const pid_t child = fork();
    if (child == 0) {
      if (try_go([] {}).error() == Error::runtime_inherited) execl("/bin/sh", "sh", "-c", "exit 4", nullptr);
      _exit(1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), 4);
  });
}

TEST(Fork, AWaitInTheChildIsRefused) {
  CaptureStderr();
  const int status = run([] {
    const pid_t child = fork();
    if (child == 0) {
      sleep_for(1ms);
      _exit(0);
    }
    int result = 0;
    waitpid(child, &result, 0);
    return result;
  });
  EXPECT_TRUE(contains(GetCapturedStderr(), "a child of fork()"));
  EXPECT_TRUE(WIFSIGNALED(status));
}

class LifeCycleDeathTest : public testing::Test {
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(LifeCycleDeathTest, ExitInAFiberIsClean) {
  const auto exit_among_busy_fibers = [] {
    static Runtime runtime;
    runtime.run([] {
      for (int i = 0; i < 8; ++i) {
        go([] {
          for (;;) spawn([] {}).join();
        });
      }
      sleep_for(1ms);
      std::exit(7);
    });
  };
  EXPECT_EXIT(exit_among_busy_fibers(), ExitedWithCode(7), "");
}

TEST_F(LifeCycleDeathTest, AnEscapingExceptionNamesTheFiber) {
  const auto escape = [] { go({.name = "a\nb"}, [] { throw std::range_error("too far"); }); };
  EXPECT_DEATH(run(escape),
               "\"a.x0ab\" .spawned at .*life_cycle_test.cpp:[0-9]+.: std::range_error: too far");
}

TEST_F(LifeCycleDeathTest, CancellingANoexceptFrameAsksForAShield) {
  const auto careless = [] { go([]() noexcept { wait_for_cancellation(); }); };
  EXPECT_DEATH(run(careless), "Shield");
}

TEST_F(LifeCycleDeathTest, AShutdownThatIsHeldUpSaysByWhom) {
  const auto hold_up = [] {
    int pipe_ends[2];
    ASSERT_EQ(pipe(pipe_ends), 0);
    const int original = dup(STDERR_FILENO);
    dup2(pipe_ends[1], STDERR_FILENO);
    go({.name = "deaf"}, [original, from = pipe_ends[0]] {
      char report[1000];
      const ssize_t length = read(from, report, sizeof report);
      _exit(write(original, report, length) == length ? 5 : 1);
    });
  };
  EXPECT_EXIT(run(hold_up), ExitedWithCode(5), "held up.*\n.*\"deaf\"");
}

}  // namespace
}  // namespace ramie::test
