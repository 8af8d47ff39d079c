#include <condition_variable>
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

/// A lock whose waiters are pinned, and wait as threads do.
struct Turnstile {
  void lock() {
    const Pin pin;
    std::unique_lock guard(mutex);
    freed.wait(guard, [&] { return !std::exchange(taken, true); });
  }
  void unlock() {
    const std::lock_guard guard(mutex);
    taken = false;
    freed.notify_one();
  }

  std::mutex mutex;
  std::condition_variable freed;
  bool taken = false;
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

// Each burst is long enough to have the locks biased to its worker, and the next may come from another.
void bursts(Dice& dice) {
  SharedMutex mutex;
  const Chan<int> baton(1);
  baton.send(0);
  int count = 0;
  const int fibers = dice.between(2, 4);
  const int each = dice.size(12);
  run_many(dice, 2 * fibers, [&](int index, Dice& own) {
    sleep_for(own.moment());
    for (int i = 0; i < each; ++i) {
      if (index % 2 == 0) {
        baton.send(baton.recv().value() + 1);
        continue;
      }
      {
        const std::lock_guard writing(mutex);
        ++count;
      }
      const std::shared_lock reading(mutex);
      require(count > i, "a reader sees its own writes");
    }
  });
  require_total(count == fibers * each && baton.try_recv().value_or(0) == count, "no update is lost");
}

void thread_locks(Dice& dice) {
  if (!RAMIE_INTERPOSE_LOCKS) return;  // Then it is an error to hold one across a wait.
  const auto count = [&](auto lock) { count_under(lock, dice, dice.size(3), dice.size(3), do_nothing); };
  switch (dice.between(0, 3)) {
    case 0:
      return count(std::mutex());
    case 1:
      return count(std::recursive_mutex());
    case 2:
      return count(std::shared_mutex());
    default:
      return count(Turnstile());
  }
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
