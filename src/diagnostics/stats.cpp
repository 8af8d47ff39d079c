#include <ramie/inspect.hpp>

#include <algorithm>
#include <array>

#include "runtime/scheduler/scheduler.hpp"

namespace ramie {
namespace {

/// Credit that is lent and in no stock belongs to a fiber. A batch of it that moves during a count is seen in
/// two places or in none, so this takes the middle of three counts.
std::size_t count_fibers(detail::Scheduler& scheduler) noexcept {
  std::array<std::size_t, 3> counts{};
  for (std::size_t& count : counts) {
    const std::size_t stocked = scheduler.workers.census().credit;
    const std::size_t lent = scheduler.bank.lent();
    count = lent - std::min(lent, stocked);
  }
  std::ranges::sort(counts);
  return counts[1];
}

void add(Stats& sum, detail::Scheduler& scheduler) {
  const detail::WorkerPool::Census census = scheduler.workers.census();
  sum.fibers += count_fibers(scheduler);
  sum.procs += scheduler.settings.procs;
  sum.threads += census.threads;
  sum.global_queue += scheduler.global.ready.size() + scheduler.global.fresh.size();
  sum.timers += scheduler.timers.pending();
  sum.worker_wakeups += census.wakeups;
  sum.hand_offs += scheduler.monitor.hand_offs.get();
  sum.blocked_hand_offs += scheduler.monitor.blocked_hand_offs.get();
  for (const auto& processor : scheduler.processors) {
    sum.local_queue += processor->queued();
    sum.switches += processor->switches.get();
    sum.steals += processor->steals.get();
    sum.failed_searches += processor->failed_searches.get();
  }
}

}  // namespace

Stats stats() {
  Stats sum;
  if (detail::Worker* worker = detail::Worker::current()) {
    add(sum, worker->scheduler);
  } else {
    const detail::AllRuntimes runtimes;
    for (detail::Scheduler* scheduler : runtimes.list) add(sum, *scheduler);
  }
  const detail::StackPool::Usage usage = detail::StackPool::usage();
  sum.stacks = usage.stacks;
  sum.stack_bytes = usage.bytes;
  sum.stack_memory = usage.resident;
  return sum;
}

}  // namespace ramie
