#pragma once

// An owner pushes and pops at random while two thieves steal. Every item is taken exactly once, by somebody
// who sees what was written to it before the push.

#include "runtime/scheduler/run_queue.hpp"

namespace ramie::model {

class RunQueueModel : public rl::test_suite<RunQueueModel, 3> {
 public:
  static constexpr std::array weakenings{
      Weakening{"push", Access::store, rl::mo_relaxed},
      Weakening{"pop_newest", Access::update, rl::mo_acq_rel},
      Weakening{"pop_newest", Access::load, rl::mo_acquire},
      Weakening{"steal_half", Access::load, rl::mo_acquire},
  };

  void before() {
    for (unsigned count = rl::rand(capacity + 1); count != 0; --count) push();
  }

  void thread(unsigned index) { index == 0 ? own() : steal(); }

  void after() {
    while (const int item = queue_.pop_oldest()) take(item);
    for (int item = 1; item <= pushed_; ++item) RL_ASSERT(!waiting_[item](here()));
  }

 private:
  static constexpr unsigned capacity = 4;
  static constexpr unsigned moves = 7;

  void own() {
    for (unsigned move = 0; move < moves; ++move) {
      const unsigned choice = rl::rand(6);
      if (choice < 3 && queue_.size() < capacity) {
        push();
      } else if (const int item = choice == 3 ? queue_.pop_oldest() : queue_.pop_newest()) {
        take(item);
      }
    }
  }

  void steal() {
    for (int attempt = 0; attempt < 2; ++attempt) {
      std::array<int, capacity> loot{};
      for (const int item : std::span(loot).first(queue_.steal_half(loot))) take(item);
    }
  }

  void push() {
    waiting_[++pushed_](here()) = true;
    queue_.push(pushed_);
  }

  void take(int item) {
    RL_ASSERT(item != 0 && waiting_[item](here()));
    waiting_[item](here()) = false;
  }

  detail::RunQueue<int, capacity> queue_;
  /// By item. They count from 1, since 0 means none.
  std::array<rl::var<bool>, 1 + capacity + moves> waiting_;
  int pushed_ = 0;
};

}  // namespace ramie::model
