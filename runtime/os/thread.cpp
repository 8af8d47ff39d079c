#include "runtime/os/thread.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <string_view>

#include "runtime/os/syscall.hpp"

namespace ramie::detail {

int Thread::start(const char* name, const sigset_t& blocked, Main main, void* argument) noexcept {
  // The scheduler needs little, but the program's thread_local variables and their destructors share it.
  constexpr std::size_t stack_size = std::size_t{2} << 20;

  join();
  name_ = name;
  main_ = main;
  argument_ = argument;
  blocked_ = blocked;
  const auto enter = [](void* self) -> void* {
    const Thread& thread = *static_cast<Thread*>(self);
    system_call(SYS_prctl, PR_SET_NAME, thread.name_);
    pthread_sigmask(SIG_SETMASK, &thread.blocked_, nullptr);  // A sanitizer has put the parent's mask back.
    thread.main_(thread.argument_);
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &blocked);
  int error = EINVAL;  // What a stack too small for the thread_local variables gives.
  for (std::size_t size = stack_size; error == EINVAL && size != 0; size *= 4) {
    pthread_attr_setstacksize(&attributes, size);
    error = pthread_create(&handle_, &attributes, enter, this);
  }
  pthread_attr_destroy(&attributes);
  started_ = error == 0;
  return error;
}

void Thread::join() noexcept {
  if (started_) pthread_join(handle_, nullptr);
  started_ = false;
}

sigset_t without_faults(sigset_t signals) noexcept {
  sigdelset(&signals, SIGSEGV);
  sigdelset(&signals, SIGBUS);
  return signals;
}

sigset_t all_signals() noexcept {
  sigset_t signals;
  sigfillset(&signals);
  return without_faults(signals);
}

sigset_t blocked_signals() noexcept {
  sigset_t signals;
  pthread_sigmask(SIG_BLOCK, nullptr, &signals);
  return signals;
}

pid_t this_thread_id() noexcept { return static_cast<pid_t>(system_call(SYS_gettid)); }

void drop_timer_slack() noexcept { system_call(SYS_prctl, PR_SET_TIMERSLACK, 1); }

Duration cpu_time_of(pid_t thread) noexcept {
  // The kernel's encoding of a thread's CPU clock. Unlike a pthread_t, it is harmless once the thread ends.
  const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | 6U);
  timespec used{};
  system_call(SYS_clock_gettime, clock, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec);
}

bool wants_cpu(pid_t thread) noexcept {
  char text[64];
  std::snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
  const long fd = system_call(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  const long length = system_call(SYS_read, fd, text, sizeof text);
  system_call(SYS_close, fd);
  // The line begins "id (name) state".
  const std::string_view line(text, length > 0 ? length : 0);
  const std::size_t name_end = line.rfind(')');
  return name_end != line.npos && line.substr(name_end).starts_with(") R");
}

std::size_t process_thread_count() noexcept {
  struct stat folder{};
  constexpr std::size_t own_links = 2;
  system_call(SYS_stat, "/proc/self/task", &folder);
  return folder.st_nlink > own_links ? folder.st_nlink - own_links : 0;
}

unsigned fork_generation() noexcept {
  static unsigned generation = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation;
}

}  // namespace ramie::detail
