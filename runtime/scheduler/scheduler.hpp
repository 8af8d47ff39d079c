#pragma once

// One runtime: its processors, queues, poller and threads, and the ways in which a fiber becomes runnable.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include <ramie/detail/wait_queue.hpp>

#include "runtime/events/poller.hpp"
#include "runtime/events/timers.hpp"
#include "runtime/scheduler/guest_stocks.hpp"
#include "runtime/scheduler/monitor.hpp"
#include "runtime/scheduler/netpoller.hpp"
#include "runtime/scheduler/processor.hpp"
#include "runtime/scheduler/registry.hpp"
#include "runtime/scheduler/settings.hpp"
#include "runtime/scheduler/supplies.hpp"
#include "runtime/scheduler/throttle.hpp"
#include "runtime/scheduler/worker_pool.hpp"
#include "runtime/trace/trace.hpp"

namespace ramie::detail {

class Scheduler {
 public:
  /// Throws `std::system_error` if the system refuses a descriptor or a thread.
  explicit Scheduler(const Settings& checked);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// After shut_down().
  ~Scheduler();

  /// Any thread, of this runtime or not: makes a fiber runnable without the help of a processor.
  static void inject(Fiber& fiber) noexcept;

  /// A thread of this runtime: the same for fibers that IO or timers have woken, on `processor` unless null.
  void ready_all(FiberList& fibers, Processor* processor) noexcept;

  /// After a push to a processor's own queues.
  void offer_work() noexcept {
    if (workers.idle.wants_helper()) [[unlikely]]
      workers.wake_searcher();
  }

  /// A thread of this runtime: polls, and adds the fibers whose descriptors or timers are ready to `found`.
  void poll(int timeout_ms, FiberList& found) noexcept;

  /// Whether an idle processor would find work without stealing.
  [[nodiscard]] bool has_shared_work() const noexcept { return !global.empty() || throttle.can_admit(); }
  [[nodiscard]] bool has_local_work() const noexcept;

  /// Whether the runtime belongs to the process that this one was forked from.
  [[nodiscard]] bool inherited() const noexcept { return fork_generation() != fork_generation_; }
  void refuse_if_inherited() const noexcept;

  // life_cycle.cpp

  /// Waits for a joinable fiber, which calls main_ended() last. Throws `Deadlock`, after shutting down.
  void await_main(Fiber& main, const bool& ended);
  void main_ended(bool& ended) noexcept;

  /// Cancels every fiber, and returns when all have ended or have been abandoned.
  void shut_down() noexcept;

  /// The last worker to go to sleep.
  void on_all_asleep() noexcept;

  /// The monitor only. Gives whether to call again although nothing runs meanwhile.
  bool check_for_deadlock() noexcept;

  enum class Stage : std::uint8_t {
    running,
    stopping,  ///< Every fiber counts as cancelled.
    stopped,
  };

  // Read at every switch or spawn, and written rarely or never.
  const Settings settings;
  Atomic<Stage> stage{Stage::running};
  /// Null unless RAMIE_TRACE is set.
  const std::unique_ptr<Trace> trace;
  /// Every fiber is supervised.
  const bool supervise_all;
  const SplitBarrier barrier;
  /// That of the thread which made the runtime.
  const FloatState float_state = FloatState::current().marked();
  /// The most workers that search at once.
  const std::size_t max_searchers;
  Throttle throttle;

  GlobalQueues global;
  std::vector<std::unique_ptr<Processor>> processors;
  CreditBank bank;
  GuestStocks guests{bank};
  Poller poller;
  Timers timers;
  WorkerPool workers;
  Netpoller netpoller;
  Monitor monitor;

  /// Two workers that are in each other's way must not both step aside.
  alignas(64) Atomic<TimePoint> last_step_aside{};

  /// Threads of others that are between queueing a fiber and their last use of this object.
  alignas(64) Atomic<std::size_t> visitors{0};

 private:
  friend class Simulation;

  enum class Prospect : std::uint8_t { will_run, up_to_other_threads, stuck };

  void stop_threads() noexcept;
  void cancel_all() noexcept;
  void abandon_all() noexcept;
  [[nodiscard]] bool all_ended() noexcept;
  [[nodiscard]] Prospect prospect() noexcept;
  [[nodiscard]] std::string list_fibers() noexcept;
  WaitStatus await_news(Locked& locked, const WaitReason& why, TimePoint deadline) noexcept;
  void announce() noexcept;

  const unsigned fork_generation_;

  /// Those who wait in await_main() or shut_down(), and what they wait to hear.
  SpinLock news_lock_;
  WaitQueue audience_;
  std::uint64_t news_ = 0;
  std::size_t waiting_threads_ = 0;
  std::shared_ptr<const std::string> deadlock_;
  Atomic<bool> cancelled_all_{false};
  /// Fibers remain that even their cancellation has not woken.
  bool found_stuck_ = false;

  const Registration registration_{*this};
};

/// A draft of the fiber that run() and simulate() start with. Refuses as go() does.
FiberCell& draft_main(Scheduler& scheduler, SourceSite site);

/// Fiber::describe() for a fiber that may be running.
std::string describe_live(Fiber& fiber);

}  // namespace ramie::detail
