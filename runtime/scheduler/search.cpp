// Work stealing. Moving a fiber to another core costs more than a short run of it, so a thief takes only work
// that has been left waiting, and stays away for a while after a steal that did not pay.

#include <array>
#include <span>
#include <utility>

#include "runtime/os/spin.hpp"
#include "runtime/scheduler/scheduler.hpp"
#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {
namespace {

/// Work that its own processor gets to within this time is left there.
constexpr Duration patience = 3us;

/// How long to search while other processors are busy: about what a sleep and a wake-up cost.
constexpr Duration search_time = 20us;

/// A rest shorter than this was not worth taking, so next time the worker searches for this long instead.
constexpr Duration short_rest = 50us;

/// After a rest this long, more work is unlikely to turn up within a search. On a crowded machine, the kernel
/// would also make the worker pay for that search by waking it late.
constexpr Duration long_rest = 500us;

}  // namespace

Fiber* Worker::search(Processor& processor) noexcept {
  IdleCount& idle = scheduler.workers.idle;
  TimePoint now = real_now();
  if (!last_steal_paid(processor, now)) {
    scheduler.monitor.calm.begin(now);
    search_.futile = true;
    return nullptr;
  }
  if (!search_.active) {
    if (idle.searchers() >= scheduler.max_searchers) return nullptr;
    idle.start_searching();
    search_.active = true;
  }

  const bool others_busy = idle.idle() + idle.searchers() < scheduler.settings.procs;
  const bool expects_work = others_busy && search_.last_rest < long_rest;
  const TimePoint end = now + (search_.last_rest < short_rest ? short_rest
                               : expects_work                 ? search_time
                                                              : 0us);
  do {
    if (try_steal(processor, now)) {
      search_.stole_at = now;
      search_.switches_then = processor.switches.get();
      search_.friction_then = friction();
      if (Fiber* fiber = processor.take()) return fiber;
    }
    if (Fiber* fiber = take_shared(processor, now)) return fiber;
  } while (now < end);

  processor.failed_searches.add();
  search_.futile = search_.futile && idle.idle() + 1 < scheduler.settings.procs;
  return nullptr;
}

bool Worker::try_steal(Processor& processor, TimePoint& now) noexcept {
  struct Suspect {
    Processor* victim;
    Processor::Mark mark;
  };
  std::array<Suspect, 8> suspects;
  std::size_t count = 0;

  const auto total = static_cast<std::uint32_t>(scheduler.processors.size());
  const std::uint32_t first = next_random(random_state, total);
  for (std::uint32_t i = 0; i < total && count < suspects.size(); ++i) {
    Processor& victim = *scheduler.processors[(first + i) % total];
    if (&victim == &processor || !victim.has_work()) continue;
    if (!victim.is_worth_robbing(now)) {
      search_.futile = true;
      continue;
    }
    suspects[count++] = {&victim, victim.mark()};
    search_.victim = &victim;
    if (victim.sharing() && processor.steal_from(victim, {}) != 0) return true;
  }

  // Each look costs the victims a cache miss, so looks are spaced out even when there is nothing to wait for.
  now = spin_until(real_now() + (count != 0 ? patience : patience / 8));
  for (const auto& [victim, mark] : std::span(suspects).first(count)) {
    search_.victim = victim;
    if (processor.steal_from(*victim, mark, search_.appetite) != 0) return true;
    Worker* holder = victim->holder.load(acquire);
    if (holder != nullptr && victim->hidden_stuck_since(mark) && holder->try_share(*victim, now) &&
        processor.steal_from(*victim, mark) != 0) {
      return true;
    }
    search_.futile = true;
  }
  return false;
}

bool Worker::last_steal_paid(const Processor& processor, TimePoint now) noexcept {
  constexpr Duration ample = 200us;        // Past this, most of the fibers were not the stolen ones.
  constexpr Duration cost_of_run = 800ns;  // The cache misses, on both cores, of moving a fiber.

  if (search_.stole_at == TimePoint{}) return true;
  const Duration busy = now - std::exchange(search_.stole_at, {});
  const bool took_oldest = search_.appetite == Processor::Appetite::oldest;
  search_.appetite = busy >= ample ? Processor::Appetite::oldest : Processor::Appetite::half;
  // One short fiber says little about the rest.
  const auto runs =
      busy >= ample || took_oldest ? 0 : static_cast<long>(processor.switches.get() - search_.switches_then);
  // Its friction stands for as much again on the other core, and for the work that was left undone there.
  const Duration lost = 3 * (friction() - search_.friction_then);
  if (lost > busy) search_.victim->togetherness.begin(now);
  return busy >= runs * cost_of_run + lost;
}

void Worker::stop_searching() noexcept {
  search_.active = search_.futile = false;
  scheduler.workers.idle.stop_searching();
  // Whoever queued work meanwhile counted on this searcher, so another takes over.
  if (scheduler.workers.idle.needs_searcher() &&
      (scheduler.has_shared_work() ||
       (scheduler.monitor.wants_more_thieves() && scheduler.has_local_work()))) {
    scheduler.workers.wake_searcher();
  }
}

}  // namespace ramie::detail
