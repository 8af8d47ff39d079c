#pragma once

#include <array>

#include "tests/stress/stress.hpp"

namespace ramie::stress {

// messages.cpp
void channels(Dice& dice);
void timers(Dice& dice);
void relay(Dice& dice);

// structure.cpp
void tree(Dice& dice);
void flood(Dice& dice);
void cancellations(Dice& dice);
void loops(Dice& dice);
void generators(Dice& dice);

// locks.cpp
void mutexes(Dice& dice);
void bursts(Dice& dice);
void rendezvous(Dice& dice);
void thread_locks(Dice& dice);

// threads.cpp
void pins(Dice& dice);
void stalls(Dice& dice);
void inspection(Dice& dice);

// io.cpp
void streams(Dice& dice);
void datagrams(Dice& dice);

struct Scenario {
  const char* name;
  void (*play)(Dice&);
  /// It may rightly hang if `max_threads` is low.
  bool needs_threads = false;
};

inline constexpr std::array scenarios{
    Scenario{"channels", channels},
    Scenario{"timers", timers},
    Scenario{"relay", relay},
    Scenario{"tree", tree},
    Scenario{"flood", flood},
    Scenario{"cancellations", cancellations},
    Scenario{"loops", loops},
    Scenario{"generators", generators},
    Scenario{"mutexes", mutexes},
    Scenario{"bursts", bursts},
    Scenario{"rendezvous", rendezvous},
    Scenario{"thread_locks", thread_locks, true},
    Scenario{"pins", pins},
    Scenario{"stalls", stalls},
    Scenario{"inspection", inspection},
    Scenario{"streams", streams},
    Scenario{"datagrams", datagrams},
};

}  // namespace ramie::stress
