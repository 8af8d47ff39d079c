// The reverse of a steal. Fibers that do little but pass values or take one lock run several times as fast on
// one core as on two, so a worker that loses most of its time to another's locks gives that one its fibers.

#include <algorithm>
#include <utility>

#include "runtime/os/spin.hpp"
#include "runtime/scheduler/scheduler.hpp"
#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {
namespace {

/// A longer stretch would hide a change in the work.
constexpr Duration longest_stretch = 1ms;

/// A rival that does not switch within this time is not running short fibers after all.
constexpr Duration answer_time = 50us;

}  // namespace

Duration Worker::friction() const noexcept {
  const WorkerLockUser* user = lock_user.load(relaxed);
  return user != nullptr ? user->friction : 0ns;
}

const LockUser* Worker::obstructed_rival(TimePoint now) noexcept {
  WorkerLockUser* user = lock_user.load(relaxed);
  if (user == nullptr) return nullptr;
  const Duration length = now - stretch_.start;
  const Duration lost = user->friction - stretch_.friction;
  const bool is_notable = lost >= WorkerLockUser::notable_friction;
  if (!is_notable && length < longest_stretch) return nullptr;
  stretch_ = {now, user->friction};
  const LockUser* rival = std::exchange(user->rival, nullptr);
  return is_notable && 2 * lost >= length ? rival : nullptr;
}

bool Worker::try_step_aside(Processor& processor, TimePoint now) noexcept {
  const LockUser* rival = obstructed_rival(now);
  if (rival == nullptr || !pinned_ready_.empty()) return false;
  const auto is_rivals = [rival](const auto& each) {
    const Worker* holder = each->holder.load(acquire);
    return holder != nullptr && holder->lock_user.load(relaxed) == rival;
  };
  const auto found = std::ranges::find_if(scheduler.processors, is_rivals);
  if (found == scheduler.processors.end() || found->get() == &processor) return false;
  Processor& refuge = **found;

  TimePoint last = scheduler.last_step_aside.load(relaxed);
  if (now - last < 2 * answer_time ||
      !scheduler.last_step_aside.compare_exchange_strong(last, now, relaxed) || !processor.shed_started()) {
    return false;
  }
  if (Worker* holder = refuge.holder.load(acquire)) holder->ask(review);
  for (const TimePoint end = now + answer_time; !scheduler.global.ready.empty();
       now = spin_until(now + 1us)) {
    if (now >= end) return false;
  }
  refuge.togetherness.begin(now);
  search_.futile = true;
  search_.stole_at = {};
  return true;
}

}  // namespace ramie::detail
