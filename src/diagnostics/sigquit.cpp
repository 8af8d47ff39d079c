// The handler only rings for a thread of its own, so a dump comes even when every worker is stuck.

#include <ramie/inspect.hpp>

#include <csignal>
#include <exception>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/os/fatal.hpp"
#include "runtime/os/futex.hpp"
#include "runtime/os/thread.hpp"

namespace ramie {
namespace {

using namespace detail;

constinit Doorbell quit_bell;
constinit ThreadLock start_lock;
/// Under `start_lock`.
constinit bool started = false;

void dump_when_rung(void* /*unused*/) {
  while (quit_bell.wait()) {
    try {
      report("SIGQUIT\n" + dump_fibers());
    } catch (const std::exception& error) {
      report(error.what());
    }
  }
}

void forget_parents_thread() {
  if (!std::exchange(started, false)) return;
  bystander_threads.fetch_sub(1, relaxed);
  std::signal(SIGQUIT, SIG_DFL);
}

}  // namespace

void dump_fibers_on_sigquit() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, forget_parents_thread);
  const std::lock_guard guard(start_lock);
  if (!started) {
    static constinit Thread dumper;
    dumper = {};  // In a forked child, start() must not join the parent's thread.
    if (const int error = dumper.start("ramie-sigquit", all_signals(), dump_when_rung, nullptr)) {
      throw std::system_error(error, std::system_category(), "ramie: cannot start the thread for SIGQUIT");
    }
    started = true;
    bystander_threads.fetch_add(1, relaxed);
  }
  struct sigaction action{};
  action.sa_handler = [](int) { quit_bell.ring(); };
  action.sa_flags = SA_RESTART | SA_ONSTACK;
  sigaction(SIGQUIT, &action, nullptr);
}

}  // namespace ramie
