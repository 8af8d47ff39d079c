#pragma once

// The deadlines of a runtime's parked fibers, in one heap per processor. The poller's alarm is always set
// at or before the earliest of them, so whoever waits on the poller needs no timeout, and cancelling a
// timer never touches the alarm.

#include <cstddef>
#include <vector>

#include "runtime/events/poller.hpp"
#include "runtime/events/timer_heap.hpp"
#include "runtime/os/futex.hpp"

namespace ramie::detail {

class Timers {
 public:
  Timers(std::size_t heaps, Poller& poller) : shards_(heaps), poller_(poller) {}

  /// The fiber itself, between opening a wait and parking.
  void arm(std::size_t heap, Fiber& fiber, TimePoint deadline) noexcept {
    const sanitizer::Unseen unseen;
    Shard& shard = shards_[heap];
    Locked locked(shard.lock);
    shard.heap.insert(fiber, deadline);
    shard.publish();
    locked.unlock();
    // If expire_all() has been through this heap, its reset of alarm_ is visible here.
    if (deadline < alarm_.load(relaxed)) [[unlikely]]
      bring_alarm_forward(deadline);
  }

  /// The fiber itself, after a wait that did not time out.
  void disarm(std::size_t heap, Fiber& fiber) noexcept {
    const sanitizer::Unseen unseen;
    Shard& shard = shards_[heap];
    const Locked locked(shard.lock);
    shard.heap.remove(fiber);
    shard.publish();
  }

  /// Claims the waits that are due in one heap, and in the others if their processors seem not to be looking.
  void expire(std::size_t heap, TimePoint now, FiberList& due) noexcept;

  /// When the alarm has rung: claims the waits that are due in every heap, and sets the alarm again.
  void expire_all(TimePoint now, FiberList& due) noexcept;

  [[nodiscard]] TimePoint earliest(std::size_t heap) const noexcept {
    return shards_[heap].earliest.load(relaxed);
  }
  [[nodiscard]] std::size_t pending() noexcept;

 private:
  struct alignas(64) Shard {
    void publish() noexcept { earliest.store(heap.earliest(), relaxed); }
    /// Gives the earliest deadline left.
    TimePoint expire(TimePoint now, FiberList& due) noexcept;

    SpinLock lock;
    Atomic<TimePoint> earliest{no_deadline};
    TimerHeap heap;
  };

  void bring_alarm_forward(TimePoint deadline) noexcept;

  std::vector<Shard> shards_;
  Poller& poller_;
  ThreadLock alarm_lock_;
  Atomic<TimePoint> alarm_{no_deadline};
};

}  // namespace ramie::detail
