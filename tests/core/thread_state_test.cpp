// State that C and C++ keep per thread follows the fiber.

#include <unistd.h>

#include <cfenv>
#include <latch>
#include <stdexcept>
#include <vector>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

/// Waits in such a way that the caller resumes on another thread: a second fiber keeps the first one busy.
void migrate() {
  for (const pid_t before = gettid(); gettid() == before;) {
    const Shield shield;
    const auto moved = std::make_shared<std::latch>(1);
    go([moved] { moved->wait(); });
    yield();
    sleep_for(10us);
    moved->count_down();
  }
}

void run_each(int count, auto f) {
  run([&] {
    std::vector<Task<void>> tasks;
    tasks.reserve(count);
    for (int i = 1; i <= count; ++i) tasks.push_back(spawn([&f, i] { f(i); }));
    for (auto& task : tasks) task.join();
  });
}

TEST(ThreadState, ErrnoIsTheFibersOwnAcrossAMigration) {
  run({.procs = 1}, [] {
    errno = EDOM;
    spawn([] { errno = ERANGE; }).join();
    EXPECT_EQ(errno, EDOM);
    migrate();
    EXPECT_EQ(close(-1), -1);
    EXPECT_EQ(errno, EBADF);  // A stale address would still show EDOM.
  });
  run_each(20, [](int own) {
    errno = own;
    for (int i = 0; i < 100; ++i) yield();
    sleep_for(100us);
    EXPECT_EQ(errno, own);
  });
}

TEST(ThreadState, RethrowAfterAWaitGivesTheFibersOwnException) {
  run_each(20, [](int own) {
    try {
      try {
        throw own;
      } catch (int) {
        sleep_for(100us);
        yield();
        throw;
      }
    } catch (int caught) {
      EXPECT_EQ(caught, own);
    }
    EXPECT_FALSE(std::current_exception());
  });
}

TEST(ThreadState, UncaughtExceptionsCountsOnlyTheFibersOwn) {
  struct WaitsWhileUnwinding {
    ~WaitsWhileUnwinding() {
      spawn([] { EXPECT_EQ(std::uncaught_exceptions(), 0); }).join();
      sleep_for(100us);
      EXPECT_EQ(std::uncaught_exceptions(), 1);
    }
  };
  run_each(20, [](int) {
    const auto unwind = [] {
      const WaitsWhileUnwinding guard;
      throw std::range_error("x");
    };
    EXPECT_THROW(unwind(), std::range_error);
    EXPECT_EQ(std::uncaught_exceptions(), 0);
  });
}

TEST(ThreadState, AClosuresDestructorMayWaitAndMigrate) {
  int destroyed = 0;
  run({.procs = 1}, [&] {
    const auto migrating = [&] {
      return std::shared_ptr<void>(nullptr, [&](void*) {
        migrate();
        ++destroyed;
      });
    };
    spawn([held = migrating()] {}).join();
    go([held = migrating()] { wait_for_cancellation(); });
  });
  EXPECT_EQ(destroyed, 2);
}

TEST(ThreadState, RoundingModeIsTheFibersOwn) {
  run_each(8, [](int own) {
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
    const int mode = own % 2 == 0 ? FE_UPWARD : FE_DOWNWARD;
    std::fesetround(mode);
    const volatile double one = 1;
    const volatile double third = one / 3;
    for (int i = 0; i < 50; ++i) {
      yield();
      spawn([] {
        EXPECT_EQ(std::fegetround(), FE_TONEAREST);
        std::fesetround(FE_TOWARDZERO);
      }).join();
      EXPECT_EQ(std::fegetround(), mode);
      EXPECT_EQ(one / 3, third);
    }
  });
}

}  // namespace
}  // namespace ramie::test
