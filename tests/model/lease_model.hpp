#pragma once

// A worker enters and leaves its lease and may then give the processor up, while a thief borrows it and the
// monitor takes it. No two of them use it at once, each sees what the last one did, and it ends with exactly
// one owner.

#include "runtime/scheduler/lease.hpp"

namespace ramie::model {

class LeaseModel : public rl::test_suite<LeaseModel, 3> {
 public:
  static constexpr std::array weakenings{
      Weakening{"enter", Access::fence, rl::mo_relaxed},
      Weakening{"try_seize", Access::fence, rl::mo_relaxed},
      Weakening{"try_seize", Access::load, rl::mo_relaxed},
      Weakening{"leave", Access::store, rl::mo_relaxed},
      Weakening{"held", Access::load, rl::mo_relaxed},
      Weakening{"end_seizure", Access::store, rl::mo_relaxed},
  };

  void before() {
    processor_(here()) = 0;
    lease_.take(processor_);
    lease_.leave();
  }

  void thread(unsigned index) {
    switch (index) {
      case 0:
        return work();
      case 1:
        return borrow();
      default:
        return confiscate();
    }
  }

  void after() { RL_ASSERT(new_owners_ + (lease_.enter() != nullptr ? 1 : 0) == 1); }

 private:
  using Processor = rl::var<int>;

  void use() { processor_(here()) += 1; }

  /// Two switches, and perhaps Worker::hand_on_processor().
  void work() {
    for (int round = 0; round < 2; ++round) {
      if (lease_.enter() != nullptr) use();
      lease_.leave();
    }
    if (rl::rand(2) == 0) return;
    if (Processor* processor = lease_.enter()) {
      lease_.give_up(*processor);
      ++new_owners_;
      use();
    }
    lease_.leave();
  }

  /// Worker::try_share()
  void borrow() {
    if (!lease_.try_seize(processor_)) return;
    use();
    lease_.end_seizure(&processor_);
  }

  /// Monitor::take_processor()
  void confiscate() {
    if (!lease_.try_seize(processor_)) return;
    lease_.end_seizure(nullptr);
    ++new_owners_;
    use();
  }

  Processor processor_;
  detail::Lease<Processor> lease_{{}};
  int new_owners_ = 0;
};

}  // namespace ramie::model
