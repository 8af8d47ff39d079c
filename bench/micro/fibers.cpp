// Starting, switching, cancelling and synchronising fibers.

#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "micro.hpp"

namespace micro {
namespace {

using namespace ramie;
using namespace std::chrono_literals;

void yield_round_trip(State& state) {
  const auto pass = [depth = state.range(0)] { call_at_depth(depth, [] { yield(); }); };
  const Task<void> other = spawn([&] {
    for (;;) pass();
  });
  for (auto _ : state) pass();
}

/// An iteration is one yield, among however many fibers.
void yield_among_many(State& state) {
  const std::int64_t fibers = state.range(0);
  for (std::int64_t i = 1; i < fibers; ++i) {
    go([] {
      for (;;) yield();
    });
  }
  yield();
  while (state.KeepRunningBatch(fibers)) yield();
}

template <class Payload>
void spawn_and_join(State& state) {
  Payload payload;
  for (auto _ : state)
    payload = spawn([held = std::move(payload)]() mutable { return std::move(held); }).join();
}

template <class Group>
void group_of_100(State& state) {
  while (state.KeepRunningBatch(100)) {
    Group group;
    for (int i = 0; i < 100; ++i) group.go([] {});
    group.wait();
  }
}

void cancel_parked_task(State& state) {
  for (auto _ : state) {
    const Task<void> sleeper = spawn([] { sleep_for(1h); });
    yield();
  }
}

void timeout_scope(State& state) {
  for (auto _ : state) DoNotOptimize(with_timeout(1s, [] { return 1; }));
}

void blocking_call(State& state) {
  for (auto _ : state) blocking([] {});
}

void fiber_local(State& state) {
  static FiberLocal<std::int64_t> counter;
  for (auto _ : state) DoNotOptimize(++*counter);
}

void generator_step(State& state) {
  Generator<std::int64_t> numbers([depth = state.range(0)](auto& yield) {
    for (std::int64_t n = 0;; ++n) call_at_depth(depth, [&] { yield(n); });
  });
  for (auto _ : state) DoNotOptimize(numbers.next().value_or(0));
}

void parallel_sum(State& state) {
  const auto term = [](std::int64_t i) {
    DoNotOptimize(i);
    return i;
  };
  for (auto _ : state)
    DoNotOptimize(parallel_reduce(std::int64_t{0}, state.range(0), std::int64_t{0}, term, std::plus{}));
}

void parallel_pair(State& state) {
  for (auto _ : state) parallel_invoke([] {}, [] {});
}

template <class Guard>
void uncontended(State& state) {
  typename Guard::mutex_type lock;
  for (auto _ : state) const Guard guard(lock);
}

/// Both fibers yield while they hold the lock, so every acquisition waits.
void contended_mutex(State& state) {
  Mutex lock;
  const auto hold = [&] {
    const std::lock_guard guard(lock);
    yield();
  };
  const Task<void> other = spawn([&] {
    for (;;) hold();
  });
  for (auto _ : state) hold();
}

void cond_var_round_trip(State& state) {
  Mutex lock;
  CondVar changed;
  int turn = 0;
  const auto take_turn = [&](int player) {
    std::unique_lock guard(lock);
    changed.wait(guard, [&] { return turn == player; });
    turn = 1 - player;
    changed.notify_one();
  };
  const Task<void> other = spawn([&] {
    for (;;) take_turn(1);
  });
  for (auto _ : state) take_turn(0);
}

void semaphore_round_trip(State& state) {
  Semaphore ping(0);
  Semaphore pong(0);
  const Task<void> other = spawn([&] {
    for (;;) {
      ping.acquire();
      pong.release();
    }
  });
  for (auto _ : state) {
    ping.release();
    pong.acquire();
  }
}

void barrier_phase(State& state) {
  Barrier barrier(2);
  const Task<void> other = spawn([&] {
    for (;;) barrier.arrive_and_wait();
  });
  for (auto _ : state) barrier.arrive_and_wait();
}

void event_set_and_wait(State& state) {
  for (auto _ : state) {
    Event event;
    event.set();
    event.wait();
  }
}

void once_already_done(State& state) {
  Once once;
  for (auto _ : state) once.call([] {});
}

[[maybe_unused]] const bool fibers_registered = [] {
  add_on_fiber("fiber/yield_round_trip", yield_round_trip)->Apply(call_depths);
  add_on_fiber("fiber/yield", yield_among_many)->ArgName("fibers")->Arg(2)->Arg(1000)->Arg(100'000);
  for_each_payload([]<class Payload>(const std::string& payload) {
    add_on_fiber("fiber/spawn_and_join/" + payload, spawn_and_join<Payload>);
  });
  add_on_fiber("fiber/wait_group_child", group_of_100<WaitGroup>);
  add_on_fiber("fiber/task_group_child", group_of_100<TaskGroup>);
  add_on_fiber("fiber/cancel_parked_task", cancel_parked_task);
  add_on_fiber("fiber/with_timeout", timeout_scope);
  add_on_fiber("fiber/blocking", blocking_call);
  add_on_fiber("fiber/fiber_local", fiber_local);
  add_on_fiber("generator/step", generator_step)->Apply(call_depths);
  add_on_fiber("parallel/reduce", parallel_sum)->ArgName("terms")->Arg(16)->Arg(65'536);
  add_on_fiber("parallel/invoke", parallel_pair);
  add_on_fiber("sync/mutex", uncontended<std::lock_guard<Mutex>>);
  add_on_fiber("sync/mutex_contended", contended_mutex);
  add_on_fiber("sync/shared_mutex_read", uncontended<std::shared_lock<SharedMutex>>);
  add_on_fiber("sync/shared_mutex_write", uncontended<std::lock_guard<SharedMutex>>);
  add_on_fiber("sync/cond_var_round_trip", cond_var_round_trip);
  add_on_fiber("sync/semaphore_round_trip", semaphore_round_trip);
  add_on_fiber("sync/barrier_phase", barrier_phase);
  add_on_fiber("sync/event", event_set_and_wait);
  add_on_fiber("sync/once", once_already_done);
  return true;
}();

}  // namespace
}  // namespace micro
