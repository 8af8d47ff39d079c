#include "runtime/scheduler/monitor.hpp"

#include <algorithm>
#include <utility>

#include "runtime/fiber/compact.hpp"
#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {
namespace {

constexpr Duration slow_tick = 1ms;
/// Two of these and a wake-up are what a woken fiber waits while its waker computes and the monitor watches.
constexpr Duration fast_tick = 70us;
/// How long a futile search keeps pushes from waking another searcher.
constexpr Duration watch_period = 4ms;
constexpr Duration chores_period = 250ms;
constexpr Duration chores_slice = 2ms;

/// How long a fiber may run while another waits that was woken by IO, a timer or a plain thread.
constexpr Duration urgent_slice = 500us;
/// The same for any other fiber.
constexpr Duration ordinary_slice = 10ms;

/// Fibers that run this long between switches are worth moving to another core.
constexpr Duration coarse_run = 2us;
/// One run this long ends a processor's togetherness.
constexpr Duration long_run = 500us;

}  // namespace

Monitor::Monitor(Scheduler& scheduler) : scheduler_(scheduler), samples_(scheduler.settings.procs) {}

int Monitor::start() noexcept {
  return thread_.start(
      "ramie-monitor", all_signals(), [](void* self) { static_cast<Monitor*>(self)->run(); }, this);
}

void Monitor::stop() noexcept {
  stopping_.store(true, seq_cst);
  wake();
  thread_.join();
}

void Monitor::start_watch() noexcept {
  if (scheduler_.workers.idle.start_watch()) wake();
}

bool Monitor::wants_more_thieves() const noexcept {
  return !scheduler_.workers.idle.watching() || backlog_.load(relaxed) || !calm.lasts_at(real_now());
}

void Monitor::run() noexcept {
  const sanitizer::Unseen unseen;
  drop_timer_slack();
  next_chores_ = real_now() + chores_period;
  while (!stopping_.load(seq_cst)) {
    const TimePoint now = real_now();
    const bool used = look(now);
    if (now >= next_chores_) do_chores(now);
    if (!used) {
      doze(now);
    } else {
      doorbell_.wait(now +
                     (scheduler_.workers.idle.watching() || now < hurry_until_ ? fast_tick : slow_tick));
    }
  }
}

bool Monitor::look(TimePoint now) noexcept {
  const IdleCount& idle = scheduler_.workers.idle;
  const bool reviewing = now >= next_review_;
  if (reviewing) next_review_ = now + slow_tick - fast_tick;

  bool switched = false;
  bool all_stalled = true;
  bool wants_thief = false;
  for (const auto& processor : scheduler_.processors) {
    Sample& sample = samples_[processor->index];
    Worker* holder = processor->holder.load(acquire);
    const std::uint64_t switches = processor->switches.get();
    if (switches != sample.switches || holder != sample.holder) {
      switched = true;
      all_stalled = false;
      sample = {sample.mark, sample.marked_at, holder, switches, now};
    }
    if (holder != nullptr && reviewing) holder->ask(Worker::review);
    if (now - sample.marked_at >= fast_tick / 2) {
      wants_thief |= needs_thief(*processor, sample, now);
      sample.mark = processor->mark();
      sample.marked_at = now;
    }
  }

  backlog_.store(std::exchange(wanted_thief_, wants_thief) && wants_thief, relaxed);
  scheduler_.throttle.relax(now);
  const bool has_work = wants_thief || scheduler_.has_shared_work();
  if (has_work) scheduler_.workers.wake_searcher();
  if (idle.idle() == 0 && idle.searchers() == 0) {
    for (const auto& processor : scheduler_.processors) {
      Sample& sample = samples_[processor->index];
      const Stall stall = judge(*processor, sample, all_stalled, now);
      if (stall == Stall::none) continue;
      take_processor(*processor, sample, stall);
      if (stall == Stall::blocked) hurry_until_ = now + slow_tick;
      all_stalled = false;  // One processor is enough for the global queue.
    }
  }
  if (reviewing) scheduler_.netpoller.cover_if_neglected();

  const bool busy = idle.idle() < scheduler_.settings.procs;
  update_watch(busy, now);
  return busy || switched || has_work || scheduler_.throttle.holds_fibers();
}

bool Monitor::needs_thief(Processor& processor, const Sample& sample, TimePoint now) const noexcept {
  if (!processor.has_work()) return false;
  if (processor.togetherness.lasts_at(now) && now - sample.since >= long_run) processor.togetherness.cancel();
  if (!processor.is_worth_robbing(now)) return false;
  if (sample.holder == nullptr || processor.waiting_since(sample.mark)) return true;
  const auto runs = static_cast<long>(sample.switches - sample.mark.switches);
  const Duration elapsed = now - sample.marked_at;
  return !calm.lasts_at(now) && elapsed >= runs * coarse_run;
}

Monitor::Stall Monitor::judge(const Processor& processor, Sample& sample, bool all_stalled,
                              TimePoint now) const noexcept {
  if (sample.holder == nullptr || sample.since == now) return Stall::none;

  const pid_t thread = sample.holder->thread_id.load(relaxed);
  const Duration cpu = cpu_time_of(thread);
  const bool made_no_progress =
      sample.last_cpu >= 0ns && cpu - sample.last_cpu < (now - sample.last_cpu_at) / 4;
  if (sample.first_cpu < 0ns) sample.first_cpu = cpu;
  sample.last_cpu = cpu;
  sample.last_cpu_at = now;
  if (made_no_progress && !wants_cpu(thread)) return Stall::blocked;

  const bool urgent = processor.has_urgent_work() || (all_stalled && !scheduler_.global.ready.empty());
  if (!urgent && !processor.has_work() && !(all_stalled && scheduler_.has_shared_work())) return Stall::none;

  const std::size_t hogs = scheduler_.throttle.hogs();
  const std::size_t easy_hogs = 2 * scheduler_.settings.procs;
  const Duration slice =
      (urgent ? urgent_slice : ordinary_slice) + Throttle::reluctance(hogs - std::min(hogs, easy_hogs)) / 4;
  // CPU time, because on a crowded machine another thread would get no more of a core than this one does.
  constexpr int wall_time_allowance = 20;
  const bool overran = cpu - sample.first_cpu >= slice || now - sample.since >= wall_time_allowance * slice;
  return overran ? Stall::overrun : Stall::none;
}

void Monitor::take_processor(Processor& processor, const Sample& sample, Stall stall) noexcept {
  Worker& worker = *sample.holder;
  if (!worker.lease.try_seize(processor)) return;
  if (processor.switches.get() != sample.switches) return worker.lease.end_seizure(&processor);
  if (stall == Stall::overrun && worker.hog.load(relaxed) == nullptr) {
    const FiberCell::Body body = worker.running_fiber()->body;
    scheduler_.throttle.add_hog(body);
    worker.hog.store(body, release);  // Pairs with cores_are_taken().
  }
  worker.lease.end_seizure(nullptr);
  hand_offs.add();
  if (stall == Stall::blocked) blocked_hand_offs.add();
  scheduler_.workers.hand_on(processor);
}

void Monitor::update_watch(bool busy, TimePoint now) noexcept {
  IdleCount& idle = scheduler_.workers.idle;
  if (!idle.watching()) return;
  if (watch_until_ == no_deadline) {
    watch_until_ = now + watch_period;
    return;  // The worker that asked for it may not have left its processor idle yet.
  }
  if (busy && idle.idle() != 0 && (now < watch_until_ || calm.lasts_at(now))) return;
  watch_until_ = no_deadline;
  idle.stop_watch();
}

bool Monitor::do_chores(TimePoint now) noexcept {
  // After a burst these two take long, so they go a slice at a time with a look in between.
  bool more = pack_idle_fibers(now + chores_slice);
  more |= StackPool::trim_all(real_now() + chores_slice);
  next_chores_ = real_now() - now < chores_slice ? now + chores_period : now;
  if (now < next_short_chores_) return true;

  next_short_chores_ = now + chores_period;
  scheduler_.workers.join_retired();
  scheduler_.guests.return_all();
  more |= FiberPool::instance().trim();
  more |= stall_report_.check(scheduler_, now);
  more |= scheduler_.check_for_deadlock();
  return more;
}

void Monitor::doze(TimePoint now) noexcept {
  // Either wake_if_dozing() sees this, or what its caller did before is seen below.
  dozing_.store(true, seq_cst);
  // An idle processor has work of its own if no thread could be found for it.
  if (scheduler_.workers.idle.all_idle(scheduler_.settings.procs) && !scheduler_.has_shared_work() &&
      !scheduler_.has_local_work()) {
    scheduler_.netpoller.cover();
    TimePoint until = std::max(next_chores_, now + 10 * slow_tick);
    while (!doorbell_.wait(until)) until = do_chores(real_now()) ? next_chores_ : no_deadline;
  }
  dozing_.store(false, relaxed);
}

}  // namespace ramie::detail
