#pragma once

// An owner pushes, pops and exposes at random while two thieves steal. Every item is taken exactly once, by
// somebody who sees what was written to it before the push, and the owner gets them in its queue's order.

#include "runtime/scheduler/fresh_queue.hpp"
#include "runtime/scheduler/ready_queue.hpp"

namespace ramie::model {

/// The least at which a fresh queue hides what it withdraws, and still wraps round.
inline constexpr unsigned queue_capacity = 4;

template <class Model, class Queue>
class RunQueueModel : public rl::test_suite<Model, 3> {
 public:
  void before() {
    for (unsigned count = rl::rand(queue_capacity + 1); count != 0; --count) push();
  }

  void thread(unsigned index) { index == 0 ? own() : steal(); }

  void after() {
    while (const int item = queue_.pop(0)) take(item);
    for (int item = 1; item <= pushed_; ++item) RL_ASSERT(!waiting_[item](here()));
  }

 private:
  static constexpr unsigned moves = 8;

  void own() {
    for (unsigned move = 0; move < moves; ++move) {
      const unsigned choice = rl::rand(7);
      if (choice < 3) {
        push();
      } else if (choice == 3) {
        queue_.expose();
      } else if (const int item = queue_.pop(rl::rand(3))) {
        take(item);
        check_order(item);
      }
    }
  }

  void steal() {
    for (int attempt = 0; attempt < 2; ++attempt) {
      std::array<int, queue_capacity> loot{};
      for (const int item : std::span(loot).first(queue_.steal_half(loot))) take(item);
    }
  }

  void push() {
    waiting_[pushed_ + 1](here()) = true;
    if (Model::try_push(queue_, pushed_ + 1)) ++pushed_;
  }

  void take(int item) {
    RL_ASSERT(item != 0 && waiting_[item](here()));
    waiting_[item](here()) = false;
  }

  /// No earlier pop passed over `item`, unless the order says so.
  void check_order(int item) {
    for (const Pop& earlier : std::span(pops_).first(pop_count_))
      RL_ASSERT(item > earlier.pushed_by_then || Model::goes_before(earlier.item, item));
    pops_[pop_count_++] = {item, pushed_};
  }

  struct Pop {
    int item;
    int pushed_by_then;
  };

  Queue queue_;
  /// By item. They count from 1, since 0 means none.
  std::array<rl::var<bool>, 1 + queue_capacity + moves> waiting_;
  int pushed_ = 0;
  std::array<Pop, moves> pops_{};
  std::size_t pop_count_ = 0;
};

struct ReadyQueueModel : RunQueueModel<ReadyQueueModel, detail::ReadyQueue<int, queue_capacity>> {
  static constexpr std::array weakenings{
      Weakening{"end_at", Access::store, rl::mo_relaxed},
      Weakening{"steal_half", Access::load, rl::mo_relaxed},
      Weakening{"expose", Access::update, rl::mo_relaxed},
  };

  static bool try_push(auto& queue, int item) {
    if (!queue.has_room(1)) return false;
    queue.push(item);
    return true;
  }
  static bool goes_before(int one, int other) { return one < other; }
};

struct FreshQueueModel : RunQueueModel<FreshQueueModel, detail::FreshQueue<int, queue_capacity>> {
  static constexpr std::array weakenings{
      Weakening{"end_at", Access::store, rl::mo_relaxed},
      Weakening{"steal_half", Access::load, rl::mo_relaxed},
      Weakening{"withdraw", Access::update, rl::mo_relaxed},
  };

  static bool try_push(auto& queue, int item) { return queue.try_push(item, rl::rand(2)); }
  static bool goes_before(int one, int other) { return one > other; }
};

}  // namespace ramie::model
