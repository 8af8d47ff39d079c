// When a lock is biased. A revocation interrupts every core that runs the process, so a thread first has to
// take the lock so many times in a row that a bias would have saved what one costs.

#include <ramie/detail/biased_lock.hpp>

#include <algorithm>

#include "runtime/os/barrier.hpp"
#include "runtime/os/lock_user.hpp"

namespace ramie::detail {
namespace {

/// Fetching a lock's cache line from another core, and about one line of what it guards.
constexpr Duration cost_of_move = 150ns;

constexpr Duration saving_per_use = 4ns;
constexpr Duration cheapest_revocation = 1us;
constexpr Duration dearest_revocation = 100ms;
/// A bias has paid if it lasted this many times as long as its revocation.
constexpr int payback = 8;
constexpr std::uint8_t most_doublings = 10;

/// What one has cost of late: microseconds on a kernel, and milliseconds in some sandboxes.
constinit Atomic<Duration> revocation_cost{cheapest_revocation};

std::uint32_t microseconds_of(TimePoint time) noexcept {
  return static_cast<std::uint32_t>(time.time_since_epoch() / 1us);
}

}  // namespace

bool BiasedLock::try_lock() noexcept {
  if (!lock_.try_lock()) return false;
  LockUser& self = this_lock_user();
  const LockUser* last = bias_.last_user();
  if (last != nullptr && last != &self && bias_.favours(*last)) {
    lock_.unlock();
    return false;
  }
  note_use(self);
  return true;
}

void BiasedLock::reconsider(LockUser& self) noexcept {
  const LockUser* last = bias_.last_user();
  WorkerLockUser* worker = WorkerLockUser::current();
  if (last == &self) {
    if (bias_.favours(self) || worker == nullptr || !worker->may_be_favoured) return;
    countdown_ = microseconds_of(real_now());
    return bias_.favour(self);
  }

  const bool was_biased = last != nullptr && bias_.favours(*last);
  bias_.pass_to(self);
  if (was_biased) revoke(*last);
  countdown_ = static_cast<std::uint32_t>(
      std::min<Duration::rep>(revocation_cost.load(relaxed) / saving_per_use << wasted_, UINT32_MAX));
  if (last != nullptr && worker != nullptr) {
    worker->rival = last;
    worker->add_friction(was_biased ? revocation_cost.load(relaxed) : cost_of_move);
  }
}

[[gnu::noinline]] void BiasedLock::revoke(const LockUser& former) noexcept {
  const TimePoint start = real_now();
  SplitBarrier::interrupt_all_threads();
  // Being preempted makes one look dear, so the estimate rises by steps.
  const Duration ceiling = std::min(2 * revocation_cost.load(relaxed), dearest_revocation);
  const Duration cost = std::clamp(real_now() - start, cheapest_revocation, ceiling);
  revocation_cost.store(cost, relaxed);

  const bool paid = (microseconds_of(start) - countdown_) * 1us >= payback * cost;
  wasted_ = paid ? 0 : std::min<std::uint8_t>(wasted_ + 1, most_doublings);
  bias_.await_exit(former);
}

}  // namespace ramie::detail
