#include <ramie/coro.hpp>

#include <memory>
#include <stdexcept>
#include <thread>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

/// A lazy coroutine of the usual kind, as other libraries supply.
class Lazy {
 public:
  struct promise_type {
    struct ResumeCaller : std::suspend_always {
      [[nodiscard]] auto await_suspend(std::coroutine_handle<promise_type> self) const noexcept {
        return self.promise().caller;
      }
    };
    Lazy get_return_object() { return Lazy(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void return_value(int result) { value = result; }
    void unhandled_exception() { exception = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr exception;
    int value = 0;
  };

  Lazy(const Lazy&) = delete;
  ~Lazy() { self_.destroy(); }

  void start() const { self_.resume(); }
  [[nodiscard]] bool await_ready() const { return false; }
  [[nodiscard]] auto await_suspend(std::coroutine_handle<> caller) const {
    self_.promise().caller = caller;
    return self_;
  }
  [[nodiscard]] int await_resume() const {
    if (self_.promise().exception) std::rethrow_exception(self_.promise().exception);
    return self_.promise().value;
  }

 private:
  explicit Lazy(std::coroutine_handle<promise_type> self) : self_(self) {}
  std::coroutine_handle<promise_type> self_;
};

/// Resumes its coroutine on a new thread, once `gate` is set.
struct OnThread : std::suspend_always {
  OnThread(std::jthread& slot, Event& event) : thread(slot), gate(event) {}
  void await_suspend(std::coroutine_handle<> coroutine) const {
    thread = std::jthread([&event = gate, coroutine] {
      event.wait();
      coroutine.resume();
    });
  }
  [[nodiscard]] std::unique_ptr<int> await_resume() const { return std::make_unique<int>(7); }

  std::jthread& thread;
  Event& gate;
};

Lazy plus_one(Task<int> task) { co_return co_await task + 1; }

TEST(Await, LetsOtherFibersRunUntilAThreadResumesIt) {
  Event gate;
  std::jthread thread;
  run({.procs = 1}, [&] {
    go([&] { gate.set(); });
    EXPECT_EQ(*await(OnThread(thread, gate)), 7);
  });
}

TEST(Await, GivesWhatTheCoroutineReturnsOrThrows) {
  run([] {
    EXPECT_EQ(await(plus_one(spawn([] { return 41; }))), 42);
    EXPECT_EQ(await(spawn([] { return 5; })), 5);
    await(std::suspend_never{});
    const auto fail = []() -> int { throw std::runtime_error("failed"); };
    EXPECT_EQ(message_of<std::runtime_error>([&] { return await(plus_one(spawn(fail))); }), "failed");
  });
}

TEST(Await, RunsToItsEndThoughCancelledButNeverStartsCancelled) {
  Event gate;
  std::jthread thread;
  run([&] {
    struct CancelsItsCaller : OnThread {
      void await_suspend(std::coroutine_handle<> coroutine) const {
        OnThread::await_suspend(coroutine);
        stop.request_stop();
        go([&event = gate] { event.set(); });
      }
      std::stop_source stop;
    };
    const CancelsItsCaller awaitable{OnThread(thread, gate), {}};
    const std::stop_token token = awaitable.stop.get_token();
    EXPECT_TRUE(with_stop_token(token, [&] { return await(awaitable); }));
    EXPECT_FALSE(with_stop_token(token, [] { await(std::suspend_always{}); }));
  });
}

TEST(CoAwait, ACoroutineOnAPlainThreadAwaitsTasksOfARuntime) {
  Runtime runtime;
  for (int i = 0; i < scaled(2000); ++i) {
    ASSERT_EQ(await(plus_one(runtime.spawn([i] { return i; }))), i + 1);
  }
}

TEST(CoAwait, DestroyingTheCoroutineCancelsTheTaskAndWaitsForIt) {
  run([] {
    const auto held = std::make_shared<int>();
    plus_one(spawn([held] {
      wait_for_cancellation();
      return 0;
    })).start();
    EXPECT_EQ(held.use_count(), 1);
  });
}

TEST(CoAwait, ShutdownResumesTheCoroutineWithTaskCancelled) {
  auto runtime = std::make_unique<Runtime>();
  const Lazy coroutine = plus_one(runtime->spawn([] {
    wait_for_cancellation();
    return 0;
  }));
  coroutine.start();
  runtime.reset();
  EXPECT_THROW(static_cast<void>(coroutine.await_resume()), TaskCancelled);
}

}  // namespace
}  // namespace ramie::test
