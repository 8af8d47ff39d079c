#include <stdexcept>
#include <stop_token>
#include <vector>

#include "tests/stress/scenarios.hpp"

namespace ramie::stress {
namespace {

int count_leaves(int depth, Dice dice) {
  const Token held;
  dawdle(dice);
  if (depth == 0) return 1;
  Task<int> left = spawn([depth, own = dice.fork()] { return count_leaves(depth - 1, own); });
  const int right = count_leaves(depth - 1, dice.fork());
  return left.join() + right;
}

void wait_for_ever(Dice& dice) {
  const Token held;
  if (dice.one_in(2)) sleep_for(1h);
  for (;;) static_cast<void>(Chan<int>().recv_for(dice.moment()));
}

void cancel_task(Dice& dice) {
  Task<void> task = spawn([own = dice.fork()]() mutable { wait_for_ever(own); });
  dawdle(dice);
  task.cancel();
  try {
    task.join();
  } catch (const TaskCancelled&) {
    return;
  }
  fail("joining a cancelled task throws");
}

void fail_group(Dice& dice) {
  try {
    TaskGroup group;
    start_many(group, dice, dice.size(3), [](int, Dice& own) { wait_for_ever(own); });
    group.go([] { throw std::range_error("planted"); });
  } catch (const std::range_error&) {
    return;
  }
  require_total(false, "a child's exception reaches its parent");
}

void time_out(Dice& dice) {
  const auto outer = with_timeout(dice.moment(), [&] {
    for (;;) static_cast<void>(with_timeout(dice.moment(), [&] { wait_for_ever(dice); }));
  });
  require(outer.error() == Error::timed_out, "nested timeouts each end their own scope");
}

void request_stop(Dice& dice) {
  std::stop_source source;
  TaskGroup group;
  group.go([source]() mutable { source.request_stop(); });
  require(!with_stop_token(source.get_token(), [&] { wait_for_ever(dice); }), "a stop request cancels");
}

}  // namespace

void tree(Dice& dice) {
  const int depth = dice.between(1, sanitized ? 6 : 11);
  require_total(count_leaves(depth, dice.fork()) == 1 << depth, "every task's result is joined");
}

// At its largest it overflows a processor's queues.
void flood(Dice& dice) {
  static const FiberLocal<Token> local;
  const int count = dice.size(sanitized ? 7 : 13);
  std::atomic<long> sum = 0;
  TaskGroup group;
  if (dice.one_in(3)) group.set_limit(dice.size(6));
  for (int i = 0; i < count; ++i) {
    group.go([&sum, token = Token(i), yields = dice.one_in(8)]() mutable {
      if (!yields) return void(sum += token.value());
      *local = std::move(token);
      yield();
      sum += local->value();
    });
  }
  group.wait();
  require_total(sum == sum_below(count), "every child runs once, with its own locals");
}

void cancellations(Dice& dice) {
  run_many(dice, dice.size(4), [](int, Dice& own) {
    constexpr std::array ways{cancel_task, fail_group, time_out, request_stop};
    ways[own.bits() % ways.size()](own);
  });
}

void loops(Dice& dice) {
  const int rows = dice.size(5);
  const int columns = dice.size(12);
  std::atomic<long> sum = 0;
  parallel_for(0, rows, [&](int row) {
    const auto cell = [&](int column) {
      if (column % 1024 == 7) yield();
      return long{row} * columns + column;
    };
    sum += parallel_reduce(0, columns, 0L, cell, [](long a, long b) { return a + b; });
  });
  require_total(sum == sum_below(long{rows} * columns), "a loop runs each index once");
}

// A generator that waits, nests, moves to another fiber and may be dropped early.
void generators(Dice& dice) {
  const int count = dice.size(7);
  Generator<Token> outer([count, own = dice.fork()](auto& pass) mutable {
    Generator<Token> inner([&](auto& give) {
      for (int i = 0; i < count; ++i) {
        const Token held;
        dawdle(own);
        give(Token(i));
      }
    });
    for (Token& token : inner) pass(std::move(token));
  });
  const int wanted = dice.between(0, count);
  for (int i = 0; i < wanted; ++i) {
    const auto token = dice.one_in(4) ? spawn([&] { return outer.next(); }).join() : outer.next();
    require_total(token && token->value() == i, "a generator gives its values in order");
  }
}

}  // namespace ramie::stress
