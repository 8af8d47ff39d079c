#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace ramie {

/// What the scheduler holds now, and what it has done since its runtime started. The fields are read one
/// after another while fibers run, so they need not add up.
struct Stats {
  /// Fibers that have been spawned and have not ended.
  std::size_t fibers = 0;
  std::size_t procs = 0;
  /// Worker threads, counting those that blocked or overrunning fibers hold.
  std::size_t threads = 0;
  /// Runnable fibers in the processors' own queues, and in the global ones.
  std::size_t local_queue = 0;
  std::size_t global_queue = 0;
  /// Waits that have a deadline.
  std::size_t timers = 0;

  /// Times that a processor chose what to run next.
  std::uint64_t switches = 0;
  /// Batches of fibers that one processor took from another.
  std::uint64_t steals = 0;
  /// Searches for work that found none.
  std::uint64_t failed_searches = 0;
  /// Times that a worker thread was started or woken.
  std::uint64_t worker_wakeups = 0;
  /// Processors taken from a fiber that overran its slice or blocked its thread.
  std::uint64_t hand_offs = 0;
  /// Those of them for a blocked thread, which `blocking` would have spared the wait for the monitor.
  std::uint64_t blocked_hand_offs = 0;

  /// For the whole process: the stacks that fibers, generators and workers hold, and their size together.
  std::size_t stacks = 0;
  std::size_t stack_bytes = 0;
  /// The memory that stacks really occupy, idle ones included. Sampled beyond about a thousand stacks.
  std::size_t stack_memory = 0;
};

/// The counters of the calling fiber's runtime; on a plain thread, the sum over every runtime. It stops no
/// fiber, and is no cancellation point.
[[nodiscard]] Stats stats();

/// Every fiber of every runtime, like ones grouped: state, wait, spawn site, and a backtrace for the caller
/// and for those that wait. Any thread may call it while the fibers run. It is no cancellation point.
[[nodiscard]] std::string dump_fibers();

/// From now on SIGQUIT (Ctrl-\ in a terminal) writes `dump_fibers()` to standard error, and the program goes
/// on. Throws `std::system_error` if the system refuses the thread that does so.
void dump_fibers_on_sigquit();

}  // namespace ramie
