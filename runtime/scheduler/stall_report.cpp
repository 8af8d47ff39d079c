#include "runtime/scheduler/stall_report.hpp"

#include <string>
#include <vector>

#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {
namespace {

void report_pinned(Scheduler& scheduler, Worker& worker) {
  const Fiber* waiting = worker.first_mail();
  const Fiber* running = worker.running_fiber();
  std::string waiting_name = "a fiber";
  std::string running_name = "another fiber";
  FiberPool::instance().for_each_live(scheduler, [&](Fiber& fiber) {
    if (&fiber == waiting) waiting_name = describe_live(fiber);
    if (&fiber == running) running_name = describe_live(fiber);
    return true;
  });
  report(waiting_name + " is ready, but is pinned to a thread that " + running_name +
         " has kept for seconds; run what that one does through blocking()");
}

}  // namespace

bool StallReport::Patience::runs_out(bool stalled, std::uint64_t progress, TimePoint now) noexcept {
  if (!stalled || !was_stalled || progress != last_progress) deadline = now + 3s;
  was_stalled = stalled;
  last_progress = progress;
  if (now < deadline) return false;
  deadline = no_deadline;
  return true;
}

bool StallReport::check(Scheduler& scheduler, TimePoint now) {
  std::vector<Worker*> stuck;
  scheduler.workers.for_each_worker([&](Worker& worker) {
    if (pinned_[&worker].runs_out(worker.has_mail(), worker.homecomings.get(), now)) stuck.push_back(&worker);
  });
  for (Worker* worker : stuck) report_pinned(scheduler, *worker);

  const WorkerPool::Census census = scheduler.workers.census();
  std::uint64_t switches = 0;
  for (const auto& processor : scheduler.processors) switches += processor->switches.get();
  const bool has_work = scheduler.has_shared_work() || scheduler.has_local_work();
  if (threads_.runs_out(scheduler.workers.out_of_threads() && has_work, switches, now)) {
    report("fibers are ready, but all " + std::to_string(census.threads) +
           " threads are blocked or overrunning, and " +
           (census.threads < scheduler.settings.max_threads ? "the system refuses another"
                                                            : "Options::max_threads allows no more"));
  }
  return census.awake != 0;
}

}  // namespace ramie::detail
