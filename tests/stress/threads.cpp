#include <unistd.h>

#include <thread>

#include "tests/stress/scenarios.hpp"

namespace ramie::stress {

void pins(Dice& dice) {
  run_many(dice, dice.size(4), [](int index, Dice& own) {
    const Pin pin;
    const pid_t thread = gettid();
    for (int round = own.size(5); round != 0; --round) {
      errno = index;
      dawdle(own);
      require(errno == index, "errno is the fiber's own");
      if (own.one_in(8)) spawn([] { yield(); }).join();
      if (own.one_in(16)) blocking([&] { std::this_thread::sleep_for(own.moment()); });
      require(gettid() == thread, "a pinned fiber stays on its thread");
    }
  });
}

// Each stall ends by itself, since there may be no thread to spare.
void stalls(Dice& dice) {
  run_many(dice, dice.size(3), [](int index, Dice& own) {
    const auto length = own.moment() * (own.one_in(16) ? 40 : 4);
    const auto nap = [=] {
      std::this_thread::sleep_for(length);
      return Token(index);
    };
    switch (own.between(0, 2)) {
      case 0:
        require(blocking(nap).value() == index, "blocking() gives its result");
        break;
      case 1:
        nap();
        break;
      default:
        for (const auto end = Clock::now() + length; Clock::now() < end;) {
        }
    }
    dawdle(own);
  });
}

// Looks at the other scenarios' fibers while they run.
void inspection(Dice& dice) {
  require(stats().fibers != 0, "stats() counts its caller");
  if (dice.one_in(16))
    require(dump_fibers().find("leg.cpp") != std::string::npos, "a dump names spawn sites");
}

}  // namespace ramie::stress
