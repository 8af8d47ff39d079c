#pragma once

// The thread that sees to it that no fiber stalls the others. It takes the processor from a worker that has
// overrun its slice or sleeps in the kernel, wakes a thief for work that has been left waiting, and does the
// runtime's chores. It sleeps while every processor is idle.

#include <cstddef>
#include <vector>

#include "runtime/os/futex.hpp"
#include "runtime/os/thread.hpp"
#include "runtime/scheduler/counter.hpp"
#include "runtime/scheduler/processor.hpp"
#include "runtime/scheduler/stall_report.hpp"

namespace ramie::detail {

class Monitor {
 public:
  explicit Monitor(Scheduler& scheduler);

  /// Gives an errno or 0.
  int start() noexcept;
  void stop() noexcept;

  void wake() noexcept { doorbell_.ring(); }

  /// After taking an idle processor, or anything else that the monitor has to look at.
  void wake_if_dozing() noexcept {
    if (dozing_.load(seq_cst) && dozing_.exchange(false, seq_cst)) wake();
  }

  /// A searcher found nothing worth stealing. For a while pushes wake nobody, and the monitor looks often.
  void start_watch() noexcept;

  /// Whether one thief should wake the next. If not, the monitor wakes them one at a time.
  [[nodiscard]] bool wants_more_thieves() const noexcept;

  /// After a steal that did not pay. While it lasts, only work that has waited long is a reason to try again.
  Cooldown calm;
  Counter hand_offs;
  Counter blocked_hand_offs;

 private:
  /// What one processor was doing at the last look.
  struct Sample {
    Processor::Mark mark;
    TimePoint marked_at;
    Worker* holder = nullptr;
    std::uint64_t switches = 0;
    /// When `holder` and `switches` were first seen with these values.
    TimePoint since;
    /// The holder's CPU time at the second look with these values, and at the latest; negative until then.
    Duration first_cpu{-1};
    Duration last_cpu{-1};
    TimePoint last_cpu_at;
  };

  enum class Stall : std::uint8_t { none, blocked, overrun };

  void run() noexcept;
  /// Gives whether any processor has been used since the last look.
  bool look(TimePoint now) noexcept;
  bool needs_thief(Processor& processor, const Sample& sample, TimePoint now) const noexcept;
  Stall judge(const Processor& processor, Sample& sample, bool all_stalled, TimePoint now) const noexcept;
  void take_processor(Processor& processor, const Sample& sample, Stall stall) noexcept;
  void update_watch(bool busy, TimePoint now) noexcept;
  /// Gives whether there will be more to do.
  bool do_chores(TimePoint now) noexcept;
  void doze(TimePoint now) noexcept;

  Scheduler& scheduler_;
  alignas(64) Atomic<bool> dozing_{false};
  Atomic<bool> stopping_{false};
  /// It has wanted a thief at two looks in a row.
  Atomic<bool> backlog_{false};
  Doorbell doorbell_;
  Thread thread_;

  // Only its own thread.
  alignas(64) std::vector<Sample> samples_;
  TimePoint next_review_;
  TimePoint next_chores_;
  TimePoint next_short_chores_;
  TimePoint watch_until_ = no_deadline;
  /// Blocked workers tend to come in crowds, so after one it looks often until this time.
  TimePoint hurry_until_;
  bool wanted_thief_ = false;
  StallReport stall_report_;
};

}  // namespace ramie::detail
