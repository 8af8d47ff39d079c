#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "tests/chan/support.hpp"

namespace ramie::test {
namespace {

/// A handler that tells which case won.
struct Gives {
  int operator()() const { return number; }
  int number;
};

Chan<int> closed_channel() {
  const Chan<int> c;
  c.close();
  return c;
}

int value_or_zero(std::optional<int> value) { return value.value_or(0); }

TEST(Select, RunsTheReadyCaseAndReturnsItsResult) {
  const Chan<int> idle;
  const Chan<int> c(1);
  EXPECT_EQ(select(on_recv(idle, Gives{1}), on_send(c, 7, Gives{2}), otherwise(Gives{3})), 2);
  EXPECT_EQ(select(on_recv(idle, Gives{1}), on_send(c, 8, Gives{2}), otherwise(Gives{3})), 3);
  EXPECT_EQ(select(on_timeout(0s, Gives{1}), on_recv(c, value_or_zero)), 7);
}

TEST(Select, ParksUntilOneCaseIsReadyAndLeavesTheOthers) {
  run([] {
    for (const bool compact : {false, true}) {
      const Chan<int> in;
      const Chan<int> out;
      const auto choose = [=] { return select(on_recv(in, value_or_zero), on_send(out, 5, Gives{-1})); };
      auto receiving = spawn_parked(choose, {.compact = compact});
      in.send(4);
      EXPECT_FALSE(out.try_recv());
      EXPECT_EQ(receiving.join(), 4);
      auto sending = spawn_parked(choose, {.compact = compact});
      EXPECT_TRUE(out.recv() == 5);
      EXPECT_EQ(sending.join(), -1);
      auto cancelled = spawn_parked(choose, {.compact = compact});
      EXPECT_TRUE(ends_cancelled(cancelled));
      EXPECT_FALSE(in.try_send(1));
    }
  });
}

TEST(Select, ConsumesAValueOnlyIfItsCaseWins) {
  const Chan<std::unique_ptr<int>> c(1);
  auto value = std::make_unique<int>(1);
  const auto offer = [&] {
    return select(on_send(c, std::move(value), Gives{1}), on_timeout(1ms, Gives{2}));
  };
  EXPECT_TRUE(offer() == 1 && value == nullptr);
  value = std::make_unique<int>(2);
  EXPECT_TRUE(offer() == 2 && value != nullptr);
  EXPECT_EQ(select(on_recv(c, [](auto received) { return **received; })), 1);
}

TEST(Select, NilIsNeverReadyAndClosedAlwaysIs) {
  const auto nil = Chan<int>::nil();
  EXPECT_EQ(select(on_recv(nil, Gives{1}), on_send(nil, 0, Gives{2}), on_timeout(1ms, Gives{3})), 3);
  EXPECT_EQ(select(on_recv(closed_channel(), value_or_zero), otherwise(Gives{1})), 0);
  EXPECT_THROW(select(on_send(closed_channel(), 1, Gives{1}), otherwise(Gives{2})), ChannelClosed);
  EXPECT_FALSE(with_timeout(1ms, [] { select(); }));
}

TEST(Select, OneChannelInSeveralCasesNeverMeetsItself) {
  run([] {
    const Chan<int> c;
    const auto both = [c](Timeout timeout) {
      return select(on_send(c, 1, Gives{2}), on_recv(c, value_or_zero), on_recv(c, value_or_zero),
                    on_timeout(timeout, Gives{0}));
    };
    EXPECT_EQ(both(1ms), 0);
    auto other = spawn_parked([&] { return both(1h); });
    const int mine = both(1h);
    EXPECT_EQ(mine + other.join(), 3);
  });
}

TEST(Select, EarliestTimeWins) {
  const auto start = Clock::now();
  EXPECT_EQ(select(on_timeout(1h, Gives{1}), on_timeout(2ms, Gives{2}), on_deadline(no_deadline, Gives{3})),
            2);
  EXPECT_TRUE(Clock::now() - start >= 2ms);
}

/// Expects `choose` to give each of 1 to `ready` equally often, and never 0.
void expect_uniform(int ready, auto choose) {
  const int rounds = scaled(40'000);
  std::vector<int> wins(ready + 1);
  for (int i = 0; i < rounds; ++i) ++wins.at(choose());
  const double share = 1.0 / ready;
  const double deviation = std::sqrt(rounds * share * (1 - share));
  for (int i = 1; i <= ready; ++i) EXPECT_NEAR(wins[i], rounds * share, 7 * deviation) << "case " << i;
  EXPECT_EQ(wins[0], 0);
}

TEST(Select, IsUniformAmongCasesThatAreReadyForDifferentReasons) {
  run([] {
    const Chan<int> idle;
    const Chan<int> closed = closed_channel();
    const Chan<int> buffered(1);
    const Chan<int> offered;
    const Timer due(0s);
    const Timer pending(1h);
    buffered.send(0);
    const auto offer = [offered] { offered.send(0); };
    auto sender = spawn_parked(offer);
    expect_uniform(4, [&] {
      const int winner =
          select(on_recv(idle, Gives{0}), on_recv(pending, Gives{0}), on_recv(closed, Gives{1}),
                 on_recv(buffered, Gives{2}), on_recv(offered, Gives{3}), on_recv(due, Gives{4}));
      if (winner == 2) buffered.send(0);
      if (winner == 3) sender = spawn_parked(offer);
      if (winner == 4) due.reset(0s);
      return winner;
    });
  });
}

TEST(Select, IsUniformWithRepeatedChannelsAndAPassedDeadline) {
  const Chan<int> idle;
  const Chan<int> twice = closed_channel();
  const Chan<int> once = closed_channel();
  const auto start = Clock::now();
  expect_uniform(4, [&] {
    return select(on_recv(idle, Gives{0}), on_recv(idle, Gives{0}), on_recv(twice, Gives{1}),
                  on_recv(twice, Gives{2}), on_recv(once, Gives{3}), on_deadline(start, Gives{4}));
  });
}

TEST(Select, OtherwiseNeverWinsWhileSomeCaseIsReady) {
  run([] {
    for (int i = 0; i < scaled(3000); ++i) {
      const Chan<int> first(1);
      const Chan<int> second(1);
      first.send(1);
      auto selector = spawn(
          [=] { return select(on_recv(first, Gives{1}), on_recv(second, Gives{1}), otherwise(Gives{0})); });
      second.send(1);
      (void)first.try_recv();
      ASSERT_EQ(selector.join(), 1);
    }
  });
}

TEST(SelectList, MergesManyChannelsAndDropsThemAsTheyClose) {
  run([] {
    SelectList inputs;
    std::vector<CaseId> ids;
    int sum = 0;
    for (int i = 0; i < 40; ++i) {
      const Chan<int> c(i % 3);
      go([c] {
        for (int n = 1; n <= 10; ++n) c.send(n);
        c.close();
      });
      ids.push_back(inputs.on_recv(c, [&, i](std::optional<int> n) {
        if (!n) inputs.remove(ids[i]);
        sum += n.value_or(0);
      }));
    }
    while (!inputs.empty()) select(inputs);
    EXPECT_EQ(sum, 40 * 55);
  });
}

TEST(SelectList, SendsEachValueOnce) {
  const Chan<std::string> c(2);
  SelectList<int> cases;
  cases.on_send(c, "once", Gives{1});
  cases.otherwise(Gives{2});
  EXPECT_EQ(select(cases), 1);
  EXPECT_EQ(select(cases), 2);
  EXPECT_TRUE(c.size() == 1 && c.recv() == "once");
}

}  // namespace
}  // namespace ramie::test
