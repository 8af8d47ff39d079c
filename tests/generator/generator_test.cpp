#include <functional>
#include <memory>
#include <ranges>
#include <stdexcept>
#include <thread>
#include <vector>

#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

using Ints = std::vector<int>;

static_assert(std::ranges::input_range<Generator<std::unique_ptr<int>>>);

Ints all_of(Generator<int> generator) { return {generator.begin(), generator.end()}; }

Generator<int> count_to(int last) {
  return [last](auto& yield) {
    for (int i = 1; i <= last; ++i) yield(i);
  };
}

void walk(Yield<int>& yield, int low, int high) {
  if (low > high) return;
  const int middle = (low + high) / 2;
  walk(yield, low, middle - 1);
  yield(middle);
  walk(yield, middle + 1, high);
}

template <class F>
struct AtExit {
  F f;
  ~AtExit() { f(); }
};
template <class F>
AtExit(F) -> AtExit<F>;

TEST(Generator, RunsOnlyWhenAskedAndStaysEnded) {
  int steps = 0;
  Generator<int> generator([&](auto& yield) {
    yield(++steps);
    ++steps;
  });
  EXPECT_EQ(steps, 0);
  EXPECT_EQ(generator.next(), 1);
  EXPECT_EQ(steps, 1);
  EXPECT_FALSE(generator.next() || generator.next() || !generator.done());
  EXPECT_EQ(steps, 2);
}

TEST(Generator, YieldsFromAnyDepthAndNests) {
  Generator<int> inner([](auto& yield) { walk(yield, 1, 5); });
  EXPECT_EQ(all_of([&](auto& yield) {
              for (const int n : inner) yield(n * n);
            }),
            (Ints{1, 4, 9, 16, 25}));
}

TEST(Generator, MovesBetweenStepsAndCarriesMoveOnlyValues) {
  Generator<std::unique_ptr<int>> first([base = std::make_unique<int>(10)](auto& yield) {
    for (int i = 0; i < 2; ++i) yield(std::make_unique<int>(*base + i));
  });
  EXPECT_EQ(**first.next(), 10);
  auto second = std::move(first);
  EXPECT_EQ(**second.next(), 11);
}

TEST(Generator, ReceivesWhatTheConsumerSends) {
  Generator<int, int> totals([](auto& yield) {
    for (int total = 0;;) total += yield(total);
  });
  EXPECT_EQ((Ints{*totals.next(), *totals.next(5), *totals.next(), *totals.next(2)}), (Ints{0, 5, 5, 7}));

  Generator<int, std::reference_wrapper<const int>> doubled([](auto& yield, int value) {
    for (;;) value = yield(2 * value);
  });
  const int four = 4;
  EXPECT_EQ(doubled.next(four), 8);
  EXPECT_TRUE(contains(message_of<std::logic_error>([&] { doubled.next(); }), "next(value)"));
  EXPECT_EQ(doubled.next(four), 8);
}

TEST(Generator, PassesItsExceptionToTheConsumerOnce) {
  Generator<int> generator([](auto&) { throw std::runtime_error("bad token"); });
  EXPECT_EQ(message_of<std::runtime_error>([&] { generator.next(); }), "bad token");
  EXPECT_FALSE(generator.next());
}

TEST(Generator, UnwindsWhenDroppedMidwayAndNeverStartsOtherwise) {
  int unwound = 0;
  const auto body = [&](auto& yield) {
    const AtExit at_exit{[&] { ++unwound; }};
    for (const int n : count_to(5)) yield(n);
    ADD_FAILURE();
  };
  Generator<int>(body).next();
  static_cast<void>(Generator<int>(body));
  EXPECT_EQ(unwound, 1);
}

TEST(Generator, KeepsItsOwnExceptionState) {
  Generator<int> generator([](auto& yield) {
    try {
      const AtExit at_exit{[&] { yield(std::uncaught_exceptions()); }};
      throw std::runtime_error("inside");
    } catch (...) {
      yield(0);
      throw;
    }
  });
  EXPECT_EQ(generator.next(), 1);
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  const std::string outside = message_of<std::runtime_error>([&] {
    try {
      throw std::runtime_error("outside");
    } catch (...) {
      generator.next();
      throw;
    }
  });
  EXPECT_EQ(outside, "outside");
  EXPECT_EQ(message_of<std::runtime_error>([&] { generator.next(); }), "inside");
}

TEST(Generator, NamesMisuse) {
  Generator<int> self;
  self = [&](auto&) { self.next(); };
  EXPECT_TRUE(contains(message_of<std::logic_error>([&] { self.next(); }), "already running"));

  Generator<int> lender([](auto& yield) { Generator<int>([&](auto&) { yield(1); }).next(); });
  EXPECT_TRUE(contains(message_of<std::logic_error>([&] { lender.next(); }), "own body"));

  const auto tiny = [] { Generator<int>({.stack_size = 100}, [](auto&) {}); };
  EXPECT_TRUE(contains(message_of<std::invalid_argument>(tiny), "stack_size"));
}

TEST(Generator, MayWaitWhileOthersRunTheirs) {
  run([] {
    std::vector<Task<Ints>> tasks;
    for (int i = 0; i < 50; ++i) {
      tasks.push_back(spawn({.compact = i % 2 == 0}, [] {
        return all_of([](auto& yield) {
          for (const int n : count_to(3)) {
            sleep_for(100us);
            yield(n);
            ramie::yield();
          }
        });
      }));
    }
    for (Task<Ints>& task : tasks) EXPECT_EQ(task.join(), (Ints{1, 2, 3}));
  });
}

TEST(Generator, IsCancelledWithItsConsumerAndCleansUpShielded) {
  run([] {
    Generator<int> waiting([](auto&) { wait_for_cancellation(); });
    EXPECT_FALSE(with_timeout(1ms, [&] { waiting.next(); }));

    bool cleaned = false;
    static_cast<void>(with_timeout(0ms, [&] {
      Generator<int>([&](auto& yield) {
        const AtExit at_exit{[&] {
          sleep_for(1ms);
          cleaned = true;
        }};
        yield(1);
      }).next();
    }));
    EXPECT_TRUE(cleaned);
  });
}

TEST(Generator, KeepsItsScopesToItselfWhoeverResumesIt) {
  Generator<int> generator([](auto& yield) {
    const auto result = with_timeout(0ms, [&] {
      yield(1);
      yield(2);
      wait_for_cancellation();
    });
    const Shield shield;
    yield(result ? -1 : 3);
  });
  run([&] {
    EXPECT_EQ(generator.next(), 1);
    EXPECT_FALSE(cancelled());
  });
  std::thread([&] { EXPECT_EQ(generator.next(), 2); }).join();
  run([&] {
    EXPECT_FALSE(with_timeout(20ms, [&] {
      {
        const Shield shield;
        EXPECT_EQ(generator.next(), 3);
      }
      wait_for_cancellation();
    }));
  });
}

}  // namespace
}  // namespace ramie::test
