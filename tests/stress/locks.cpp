#include <mutex>
#include <shared_mutex>

#include "tests/stress/scenarios.hpp"

namespace ramie::stress {
namespace {

/// Fibers add to a plain counter under a `Lock`, with a wait between the read and the write.
template <class Lock>
void count_under(Lock& lock, Dice& dice, int fibers, int rounds, auto between_rounds) {
  int count = 0;
  run_many(dice, fibers, [&](int, Dice& own) {
    for (int round = 0; round < rounds; ++round) {
      between_rounds(count, own);
      const std::lock_guard guard(lock);
      const int before = count;
      dawdle(own);
      require(count++ == before, "a lock excludes");
    }
  });
  require_total(count == fibers * rounds, "no update is lost");
}

void do_nothing(const int& /*count*/, Dice& /*dice*/) {}

/// One permit as a lock, taken with timeouts that race the releases.
struct Permit {
  void lock() {
    while (!semaphore.try_acquire_for(50us)) {
    }
  }
  void unlock() { semaphore.release(); }

  Semaphore semaphore{1};
};

}  // namespace

void mutexes(Dice& dice) {
  Mutex mutex;
  count_under(mutex, dice, dice.size(5), dice.size(6), do_nothing);
  Permit permit;
  count_under(permit, dice, dice.size(3), dice.size(5), do_nothing);
  SharedMutex shared;
  count_under(shared, dice, dice.size(4), dice.size(5), [&](const int& count, Dice& own) {
    const std::shared_lock guard(shared);
    const int before = count;
    dawdle(own);
    require(count == before, "readers exclude writers");
  });
}

void thread_locks(Dice& dice) {
  std::mutex mutex;
  count_under(mutex, dice, dice.size(2), dice.size(3), do_nothing);
}

// In each phase the parties take turns by a condition variable, and then meet at a barrier.
void rendezvous(Dice& dice) {
  const int parties = dice.size(4);
  const int phases = dice.size(4);
  Once once;
  int calls = 0;
  Mutex mutex;
  CondVar changed;
  int turn = 0;
  Barrier barrier(parties, [&] { require(turn % parties == 0, "a barrier waits for every party"); });
  run_many(dice, parties, [&](int party, Dice& own) {
    once.call([&] {
      dawdle(own);
      ++calls;
    });
    for (int phase = 0; phase < phases; ++phase) {
      std::unique_lock guard(mutex);
      const auto is_my_turn = [&] { return turn % parties == party; };
      if (!changed.wait_for(guard, own.moment(), is_my_turn)) changed.wait(guard, is_my_turn);
      ++turn;
      changed.notify_all();
      guard.unlock();
      barrier.arrive_and_wait();
    }
  });
  require_total(calls == 1 && turn == parties * phases, "every party has had its turns");
}

}  // namespace ramie::stress
