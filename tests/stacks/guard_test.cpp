#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <thread>

#include "runtime/os/syscall.hpp"
#include "tests/stacks/stacks.hpp"
#include "tests/support/process.hpp"

namespace ramie::test {
namespace {

constexpr long endless = 1L << 40;

bool is_readable(const std::byte* address) {
  return detail::system_call(SYS_access, address, F_OK) != -EFAULT;
}

/// Enough stacks that the first loses its moving guard to the last, up to a vm.max_map_count of 1,200,000.
int crowd_size() {
  const std::size_t resting = detail::guard_markers_work() ? 0 : detail::mapping_limit() / 32;
  return static_cast<int>(std::min<std::size_t>(resting, 37'500)) + 3'000;
}

/// Each death gets a new process, in which no runtime has installed its handler yet.
class Overflow : public testing::Test {
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
  }
};
using Fault = Overflow;
using Limit = Overflow;

[[gnu::noinline, gnu::no_sanitize_address]] void use_one_huge_frame() {
  volatile char frame[1 << 20];
  frame[0] = 0;
  asm volatile("" : : "r"(frame) : "memory");  // Or the compiler keeps only the byte that is used.
}

void write_to_a_forbidden_page() {
  *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}

TEST(Guard, EveryStackHasItsSizeAndThenAGuard) {
  constexpr std::size_t size = 16 << 10;
  const Hoard hoard(size, 40'000);  // More than mprotect could guard at once.
  int moving = 0;
  for (const detail::Stack stack : hoard.stacks()) {
    if (stack.has_moving_guard()) {
      ++moving;
      detail::pin_guard(stack);
    }
    ASSERT_FALSE(is_readable(stack.top - size - detail::page_size - 1));
    ASSERT_EQ(stack.top[-static_cast<long>(size)], std::byte{});
    if (stack.has_moving_guard()) detail::unpin_guard(stack);
  }
  if (detail::mapping_limit() < 80'000) {
    EXPECT_EQ(moving > 0, !detail::guard_markers_work());
  }
}

TEST(Guard, APinnedGuardStaysWhileOthersMove) {
  const Hoard lasting = Hoard::of_lasting_guards();
  constexpr std::size_t size = 32 << 10;  // The pool of the test above may be full of lasting guards.
  const Hoard hoard(size, crowd_size());
  const detail::Stack pinned = hoard.stacks()[0];
  if (pinned.has_moving_guard()) detail::pin_guard(pinned);
  for (const detail::Stack stack : hoard.stacks()) {
    if (!stack.has_moving_guard()) continue;
    detail::pin_guard(stack);
    detail::unpin_guard(stack);
  }
  EXPECT_FALSE(is_readable(pinned.top - size - 2 * detail::page_size));
}

TEST_F(Overflow, NamesTheFiberItsSiteItsSizeAndTheFix) {
  EXPECT_DEATH(
      run([] { spawn({.name = "deep", .stack_size = 64 << 10}, [] { use_stack(endless); }).join(); }),
      "stack overflow.*deep.*guard_test.cpp:[0-9]+.*64 KiB.*stack_size");
}

TEST_F(Overflow, IsCaughtInTheFirstFiber) {
  if (under_tsan) GTEST_SKIP() << "ThreadSanitizer's own call stack is shallower than 8 MiB";
  EXPECT_DEATH(run([] { use_stack(endless); }), "stack overflow.*8192 KiB");
}

TEST_F(Overflow, IsCaughtWithOneHugeFrame) {
  EXPECT_DEATH(run([] { spawn(use_one_huge_frame).join(); }), "stack overflow.*256 KiB");
}

TEST_F(Overflow, IsCaughtInAProgramThatBlocksEverySignal) {
  const auto program = [] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    run([] { spawn(use_one_huge_frame).join(); });
  };
  EXPECT_DEATH(program(), "stack overflow.*256 KiB");
}

TEST_F(Overflow, IsCaughtAfterTheProgramsOwnHandlerHasComeAndGone) {
  const auto program = [] {
    run([] { std::signal(SIGSEGV, [](int) { _exit(42); }); });
    std::signal(SIGSEGV, SIG_DFL);
    run([] { spawn(use_one_huge_frame).join(); });
  };
  EXPECT_DEATH(program(), "stack overflow.*256 KiB");
}

TEST_F(Overflow, IsCaughtAfterACrowdHasRunInBetween) {
  const auto program = [] {
    const Hoard lasting = Hoard::of_lasting_guards();
    WaitGroup crowd;
    crowd.add(scaled(crowd_size()));
    Task<void> patient = spawn({.name = "patient"}, [&] {
      for (int i = 0; i < scaled(crowd_size()); ++i) {
        go([&] {
          crowd.done();
          wait_for_cancellation();
        });
      }
      crowd.wait();
      use_stack(endless);
    });
    patient.join();
  };
  EXPECT_DEATH(run(program), "stack overflow.*patient");
}

TEST_F(Overflow, IsCaughtInACompactFiberThatWasPacked) {
  const auto program = [] {
    const Hoard lasting = Hoard::of_lasting_guards();
    const Chan<const void*> frame;
    const Chan<int> gate;
    Task<void> task = spawn({.name = "thawed", .compact = true}, [&] {
      frame.send(__builtin_frame_address(0));
      use_stack(endless * gate.recv().value_or(0));
    });
    wait_until_freed(*frame.recv());
    gate.send(1);
    task.join();
  };
  EXPECT_DEATH(run(program), "stack overflow.*thawed");
}

TEST_F(Overflow, NamesAGeneratorOnAFiberOrAPlainThread) {
  const auto step = [] {
    Generator<int>({.stack_size = 32 << 10}, [](auto&) { use_stack(endless); }).next();
  };
  const char* message = "stack overflow.*generator.*guard_test.cpp:[0-9]+.*32 KiB.*GeneratorOptions";
  EXPECT_DEATH(run(step), message);
  EXPECT_DEATH(std::thread(step).join(), message);
}

TEST_F(Fault, ReachesTheProgramsOwnHandler) {
  const auto program = [] {
    std::signal(SIGSEGV, [](int) { _exit(42); });
    run(write_to_a_forbidden_page);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(42), "");
}

TEST_F(Fault, OtherwiseEndsTheProcessAsUsual) {
  if (under_asan || under_tsan) {
    EXPECT_DEATH(run(write_to_a_forbidden_page), "Sanitizer: SEGV");
  } else {
    EXPECT_EXIT(run(write_to_a_forbidden_page), testing::KilledBySignal(SIGSEGV), "^$");
    EXPECT_EXIT(run([] { return raise(SIGSEGV); }), testing::KilledBySignal(SIGSEGV), "^$");
  }
}

TEST_F(Limit, OnAddressSpaceIsUsedWellAndThenNamed) {
  if (under_asan || under_tsan) GTEST_SKIP() << "a sanitizer cannot run under ulimit -v";
  const auto program = [] {
    constexpr long room = 2L << 30;
    const auto bytes = static_cast<rlim_t>(status_bytes("VmSize:") + room);
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
    long fibers = 0;
    const std::string message = message_of<std::system_error>([&] {
      for (;; ++fibers) go(wait_for_cancellation);
    });
    const std::vector<char> still_room(16 << 20);
    std::fprintf(stderr, "%ld fibers, then %s\n", fibers, message.c_str());
    return fibers * (256 << 10) > room / 2 ? 0 : 1;
  };
  EXPECT_EXIT(_exit(run({.procs = 2}, program)), testing::ExitedWithCode(0), "ulimit -v");
}

TEST_F(Limit, OnFibersIsNamed) {
  const std::string message = run({.max_fibers = 100}, [] {
    return message_of<std::system_error>([] {
      for (int i = 0; i < 100; ++i) go(wait_for_cancellation);
    });
  });
  EXPECT_TRUE(contains(message, "max_fibers")) << message;
}

}  // namespace
}  // namespace ramie::test
