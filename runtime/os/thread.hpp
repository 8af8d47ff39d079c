#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <csignal>
#include <cstddef>

#include <ramie/detail/atomic.hpp>

#include "runtime/os/time.hpp"

namespace ramie::detail {

/// A thread of the runtime's own. Unlike `std::thread` it has a small stack and a signal mask from birth.
class Thread {
 public:
  using Main = void (*)(void*);

  /// Gives an errno or 0. A thread that was started before is joined first.
  int start(const char* name, const sigset_t& blocked, Main main, void* argument) noexcept;

  /// Does nothing unless started.
  void join() noexcept;

 private:
  const char* name_ = nullptr;
  Main main_ = nullptr;
  void* argument_ = nullptr;
  pthread_t handle_{};
  sigset_t blocked_{};
  bool started_ = false;
};

/// The kernel kills a thread that faults with the signal blocked, and any thread may touch a packed stack.
sigset_t without_faults(sigset_t signals) noexcept;
sigset_t all_signals() noexcept;
sigset_t blocked_signals() noexcept;

pid_t this_thread_id() noexcept;

/// Lets the calling thread's timed waits end on time, instead of up to 50 us late.
void drop_timer_slack() noexcept;

/// The CPU time that a thread of this process has used; zero if it has gone.
Duration cpu_time_of(pid_t thread) noexcept;

/// Whether the thread is running or waits for a core, as opposed to sleeping in the kernel or unknown.
bool wants_cpu(pid_t thread) noexcept;

/// The threads in this process; 0 if that cannot be told.
std::size_t process_thread_count() noexcept;

/// How many of them only watch, and so will never wake a fiber.
inline constinit Atomic<std::size_t> bystander_threads{0};

/// Differs between a process and any child that it forks once this has been called.
unsigned fork_generation() noexcept;

}  // namespace ramie::detail
