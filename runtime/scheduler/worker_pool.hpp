#pragma once

// Pairs idle processors with sleeping workers. A worker sleeps on its doorbell, except for one, the listener,
// which sleeps in the poller so that IO and timers reach a worker in one hop. idle_count.hpp explains why no
// wake-up is lost.

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/events/poller.hpp"
#include "runtime/scheduler/idle_count.hpp"
#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {

class WorkerPool {
 public:
  explicit WorkerPool(Scheduler& scheduler);

  /// Starts the first worker, so that the runtime can progress whatever fails later. Gives an errno or 0.
  int start() noexcept;
  /// Once no fiber can run: ends and joins every worker.
  void stop() noexcept;

  /// Anyone. Has an idle processor look for work, unless one is looking already.
  void wake_searcher() noexcept {
    if (idle.needs_searcher()) start_searcher();
  }

  /// Anyone. Takes a processor that nobody holds, and finds it a worker if it has anything to run.
  void hand_on(Processor& processor) noexcept;

  /// Anyone, after posting it mail.
  void wake_for_mail(Worker& worker) noexcept;

  /// Anyone. Runs a fresh fiber on a thread that has no pinned fibers. False if there is none to be had.
  bool run_on_spare_thread(Fiber& fiber) noexcept;

  /// Anyone. Runs a fresh fiber, with an idle processor, on a sleeping or new thread. That thread has no
  /// pinned fibers, or fewer than `residents`. False if there is no such processor or thread.
  bool run_on_emptier_thread(Fiber& fiber, std::uint32_t residents) noexcept;

  /// The signals that a worker starts with blocked.
  [[nodiscard]] const sigset_t& signal_mask() const noexcept { return signal_mask_; }

  /// A worker without a processor. Null if none is idle.
  Processor* take_idle_processor() noexcept;

  /// A worker with nothing to run, and its processor if it has one. Returns once it has `orders` or mail,
  /// with the fibers that it found as the listener; false if its thread is to end.
  bool sleep(Worker& worker, Processor* processor, bool was_searching, FiberList& found) noexcept;

  struct Census {
    std::size_t threads;
    std::size_t awake;
    /// Grows whenever a worker wakes.
    std::uint64_t wakeups;
    /// Credit that workers and guests hold in stock.
    std::size_t credit;
  };
  Census census() noexcept;
  /// Has census() include the worker of a simulation, which is in no pool.
  void count_stock_of(const Worker* simulated) noexcept {
    const Guard guard(lock_);
    simulated_ = simulated;
  }

  [[nodiscard]] bool has_listener() const noexcept { return listener_.load(seq_cst) != nullptr; }

  /// Whether the last attempt to add a thread failed.
  [[nodiscard]] bool out_of_threads() const noexcept { return out_of_threads_.load(relaxed); }

  /// The monitor only. Joins the threads that have retired.
  void join_retired() noexcept;

  void for_each_worker(auto visit) {
    const std::lock_guard guard(lock_);
    for (const auto& worker : workers_) visit(*worker);
  }

  alignas(64) IdleCount idle;

 private:
  using Guard = std::unique_lock<ThreadLock>;

  void start_searcher() noexcept;
  /// Each of these ends with the lock released.
  void dispatch(Guard& guard, Worker::Orders orders) noexcept;
  void rouse(Guard& guard, Worker& worker, Worker::Orders orders) noexcept;
  int start_thread(Guard& guard, Worker::Orders orders, Fiber* first = nullptr) noexcept;

  Processor* pop_idle() noexcept;
  void push_idle(Processor& processor) noexcept;
  /// Null if there is no listener, or it has been roused.
  [[nodiscard]] Worker* sleeping_listener() const noexcept;
  void mark_awake(Worker& worker) noexcept;
  bool sleep_on_doorbell(Worker& worker) noexcept;
  void listen(Worker& worker, FiberList& found) noexcept;

  Scheduler& scheduler_;
  const sigset_t signal_mask_;

  alignas(64) ThreadLock lock_;
  std::vector<Processor*> idle_processors_;
  /// Workers are reused and never freed, so a pointer to one stays good.
  std::vector<std::unique_ptr<Worker>> workers_;
  /// The most recent last.
  std::vector<Worker*> sleepers_;
  std::vector<Worker*> retiring_;
  std::vector<Worker*> retired_;
  Atomic<Worker*> listener_{nullptr};
  const Worker* simulated_ = nullptr;
  std::size_t threads_ = 0;
  std::size_t awake_ = 0;
  /// Threads whose creation has not returned.
  Atomic<std::size_t> starting_{0};
  std::uint64_t wakeups_ = 0;
  bool stopping_ = false;
  Atomic<bool> out_of_threads_{false};
};

}  // namespace ramie::detail
