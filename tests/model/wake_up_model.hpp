#pragma once

// A plain thread posts two jobs while two workers search and go to sleep. A job keeps its worker for ever, so
// a lost wake-up leaves the other worker asleep, which Relacy reports as a deadlock. The two words are the
// shipped ones; the steps around them follow the functions that they are named after.

#include "runtime/scheduler/idle_count.hpp"
#include "runtime/scheduler/queued_count.hpp"

namespace ramie::model {

class WakeUpModel : public rl::test_suite<WakeUpModel, 3> {
 public:
  static constexpr std::array weakenings{
      Weakening{"add", Access::update, rl::mo_acq_rel},
      Weakening{"get", Access::load, rl::mo_acquire},
      Weakening{"needs_searcher", Access::load, rl::mo_acquire},
      Weakening{"processor_idled", Access::update, rl::mo_acq_rel},
      Weakening{"stop_searching", Access::update, rl::mo_acq_rel},
  };

  void before() {
    for (int worker = 0; worker < workers; ++worker) idle_.processor_taken();
    if (rl::rand(2) == 0) idle_.start_watch();
    orders_(here()) = 0;
  }

  void thread(unsigned index) { index == 0 ? post() : work(); }

  void after() { RL_ASSERT(idle_.idle() == 0 && idle_.searchers() == 0 && queued_.get() == 0); }

 private:
  static constexpr int workers = 2;

  /// Scheduler::inject()
  void post() {
    for (int job = 0; job < workers; ++job) {
      jobs_.fetch_add(1, rl::mo_relaxed);
      queued_.add(1);
      wake_searcher();
    }
  }

  /// Worker::find_work() and Worker::stop_searching()
  void work() {
    bool searching = false;
    while (!pull()) {
      if (!searching && idle_.searchers() == 0) {
        idle_.start_searching();
      } else {
        sleep(searching);
      }
      searching = true;
    }
    if (!searching) return;
    idle_.stop_searching();
    if (idle_.needs_searcher() && queued_.get() != 0) wake_searcher();
  }

  /// Processor::pull(). Like ConcurrentQueue's, the dequeue may fail although there is a job.
  bool pull() {
    if (queued_.get() == 0) return false;
    int jobs = jobs_.load(rl::mo_relaxed);
    if (jobs == 0 || !jobs_.compare_exchange_weak(jobs, jobs - 1, rl::mo_relaxed, rl::mo_relaxed)) {
      detail::Backoff::pause();
      return false;
    }
    queued_.remove(1);
    return true;
  }

  /// WorkerPool::sleep()
  void sleep(bool was_searching) {
    lock_.lock(here());
    idle_.processor_idled();
    if (was_searching) idle_.stop_searching();
    lock_.unlock(here());
    if (queued_.get() != 0) wake_searcher();

    lock_.lock(here());
    while (orders_(here()) == 0) doorbell_.wait(lock_, here());
    orders_(here()) -= 1;
    lock_.unlock(here());
  }

  /// WorkerPool::wake_searcher()
  void wake_searcher() {
    if (!idle_.needs_searcher()) return;
    lock_.lock(here());
    if (idle_.needs_searcher()) {
      idle_.start_searching();
      idle_.processor_taken();
      orders_(here()) += 1;
      doorbell_.notify_one(here());
    }
    lock_.unlock(here());
  }

  detail::IdleCount idle_{workers};
  detail::QueuedCount queued_;
  detail::Atomic<int> jobs_;
  rl::mutex lock_;
  rl::condition_variable doorbell_;
  /// Sleepers that have been told to search.
  rl::var<int> orders_;
};

}  // namespace ramie::model
