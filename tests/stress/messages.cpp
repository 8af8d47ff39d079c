#include <optional>
#include <thread>
#include <vector>

#include "tests/stress/faults.hpp"
#include "tests/stress/scenarios.hpp"

namespace ramie::stress {
namespace {

using Line = Chan<Token>;

/// One attempt, in one of the ways there are. False if the token is still the caller's.
bool offer(const Line& line, const Line& other, Token& token, Dice& dice) {
  const auto sent = [] { return true; };
  // NOLINTBEGIN(bugprone-use-after-move): a send that fails leaves its value alone.
  switch (dice.between(0, 3)) {
    case 0:
      line.send(std::move(token));
      return true;
    case 1:
      return line.try_send(std::move(token)).has_value();
    case 2:
      return line.send_for(std::move(token), dice.moment()).has_value();
    default:
      return select(on_send(line, std::move(token), sent), on_send(other, std::move(token), sent),
                    on_timeout(dice.moment(), [] { return false; }));
  }
  // NOLINTEND(bugprone-use-after-move)
}

std::optional<Token> accept(const Line& line, const Line& other, Dice& dice) {
  std::optional<Token> got;
  const auto keep = [&](std::optional<Token> token) { got = std::move(token); };
  switch (dice.between(0, 3)) {
    case 0:
      if (auto token = line.recv_for(dice.moment())) got = std::move(*token);
      break;
    case 1:
      static_cast<void>(with_timeout(dice.moment(), [&] { got = line.recv(); }));
      break;
    case 2:
      select(on_recv(line, keep), on_recv(after(dice.moment()), [] {}));
      break;
    default:
      select(on_recv(line, keep), on_recv(other, keep));
  }
  return got;
}

/// A plain thread, which its owner outlives even when cancelled.
class Helper {
 public:
  explicit Helper(auto body)
      : thread_([this, body] {
          body();
          ended_.set();
        }) {}
  ~Helper() {
    const Shield shield;
    ended_.wait();
    thread_.join();
  }

 private:
  Event ended_;
  std::thread thread_;
};

}  // namespace

void channels(Dice& dice) {
  const std::array lines{Line(dice.size(5) - 1), Line(dice.size(3) - 1)};
  const int senders = dice.size(4);
  const int each = dice.size(7);
  const int total = senders * each;
  std::vector<std::atomic<int>> arrivals(total);
  std::atomic<int> missing = total;

  TaskGroup group;
  start_many(group, dice, senders, [&](int sender, Dice& own) {
    for (int i = 0; i < each; ++i) {
      Token token(sender * each + i);
      const int first = own.between(0, 1);
      while (!offer(lines[first], lines[1 - first], token, own)) yield();
    }
  });
  start_many(group, dice, dice.size(4), [&](int, Dice& own) {
    while (missing != 0) {
      const int first = own.between(0, 1);
      const std::optional<Token> token = accept(lines[first], lines[1 - first], own);
      dawdle(own);
      if (!token) continue;
      require(token->value() >= 0 && arrivals[token->value()]++ == 0, "a message arrives whole, and once");
      if (--missing != 0) continue;
      for (const Line& line : lines) line.close();
    }
  });
  group.wait();
  require_total(missing == 0, "every message arrives");
}

void timers(Dice& dice) {
  run_many(dice, dice.size(6), [](int, Dice& own) {
    const auto delay = own.moment();
    const auto due = Clock::now() + delay;
    switch (own.between(0, 3)) {
      case 0:
        sleep_for(delay);
        break;
      case 1:
        require(Ticker(delay).recv().has_value(), "a ticker ticks");
        break;
      case 2: {
        const Timer timer(1h);
        TaskGroup group;
        group.go([timer, delay] { timer.reset(delay); });
        require(timer.recv().has_value(), "a timer that is reset fires");
        break;
      }
      default: {
        const Chan<int> called;
        const AfterFunc call(delay, [called] { called.close(); });
        require(!called.recv(), "a closed channel gives nothing");
      }
    }
    require(Clock::now() >= due, "no timer is early");
  });
}

// From a plain thread, through a fiber of another runtime, to this one.
void relay(Dice& dice) {
  const int count = dice.size(8);
  const Line first(dice.size(3) - 1);
  const Line second(dice.size(3) - 1);
  unless_refused([&] {
    const Helper source([&] {
      try {
        for (int i = 0; i < count; ++i) first.send(Token(i));
      } catch (const ChannelClosed&) {  // NOLINT(bugprone-empty-catch): the scenario was cut short.
      }
      first.close();
    });
    const AtExit release_source([&] { first.close(); });
    Runtime neighbour({.procs = dice.size(2)});
    const Task<void> forwarder = neighbour.spawn([&] {
      while (auto token = first.recv()) second.send(std::move(*token));
      second.close();
    });
    int expected = 0;
    while (const auto token = second.recv())
      require(token->value() == expected++, "messages keep their order");
    require_total(expected == count, "every message crosses");
  });
}

}  // namespace ramie::stress
