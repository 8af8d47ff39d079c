#include "runtime/events/timers.hpp"

#include <algorithm>
#include <mutex>

namespace ramie::detail {

TimePoint Timers::Shard::expire(TimePoint now, FiberList& due) noexcept {
  constexpr int batch = 1024;  // Bounds the time for which the lock is held. The rest stay due.
  const Locked locked(lock);
  for (int count = 0; count < batch && heap.earliest() <= now; ++count) {
    Fiber& fiber = heap.pop();
    // The fiber disarms under this lock before it waits again, so this is still the wait that was armed.
    if (fiber.state.claim(WaitStatus::timed_out)) due.push(fiber);
  }
  publish();
  return heap.earliest();
}

void Timers::expire(std::size_t heap, TimePoint now, FiberList& due) noexcept {
  constexpr Duration owners_head_start = 100us;
  if (alarm_.load(relaxed) <= now - owners_head_start) {
    expire_all(now, due);
  } else if (earliest(heap) <= now) {
    shards_[heap].expire(now, due);
  }
}

void Timers::expire_all(TimePoint now, FiberList& due) noexcept {
  const std::lock_guard guard(alarm_lock_);
  alarm_.store(no_deadline, relaxed);  // Published to arm() by each heap's lock.
  TimePoint next = no_deadline;
  for (Shard& shard : shards_) next = std::min(next, shard.expire(now, due));
  if (next == no_deadline) return;
  alarm_.store(next, relaxed);
  poller_.set_alarm(next);
}

void Timers::bring_alarm_forward(TimePoint deadline) noexcept {
  const std::lock_guard guard(alarm_lock_);
  if (deadline >= alarm_.load(relaxed)) return;
  alarm_.store(deadline, relaxed);
  poller_.set_alarm(deadline);
}

std::size_t Timers::pending() noexcept {
  std::size_t count = 0;
  for (Shard& shard : shards_) {
    const Locked locked(shard.lock);
    count += shard.heap.size();
  }
  return count;
}

}  // namespace ramie::detail
