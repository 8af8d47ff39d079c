#include "runtime/fiber/fault_handler.hpp"

#include <ucontext.h>

#include <atomic>
#include <csignal>

#include "runtime/fiber/compact.hpp"
#include "runtime/os/syscall.hpp"
#include "runtime/stack/guard.hpp"
#include "runtime/stack/stack_locks.hpp"

namespace ramie::detail {
namespace {

constexpr std::size_t signal_stack_size = 256 << 10;  // The program's own handler runs there too.

[[gnu::tls_model("initial-exec")]] constinit thread_local const ThreadFibers* thread_fibers = nullptr;

std::atomic<LastWords> last_words{nullptr};

// Written under the fault_handler lock.
std::size_t watches = 0;
bool in_the_chain = false;
struct sigaction earlier{};

bool is_handled(const struct sigaction& action) noexcept {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void pass_on(siginfo_t* info, void* context) {
  const bool was_sent = info->si_code <= 0;
  const struct sigaction action = earlier;
  if (action.sa_handler == SIG_IGN && was_sent) return;
  const bool is_default = !is_handled(action);
  if (is_default || (action.sa_flags & SA_RESETHAND) != 0) std::signal(SIGSEGV, SIG_DFL);
  if (is_default) {
    if (const LastWords say = last_words.load()) say();
    if (was_sent) std::raise(SIGSEGV);  // A real fault repeats by itself, and the core shows where.
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(SIGSEGV, info, context);
  } else {
    action.sa_handler(SIGSEGV);
  }
}

void on_fault(int /*signal*/, siginfo_t* info, void* context) {
  const auto stack_pointer =
      static_cast<std::uintptr_t>(static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RSP]);
  if (info->si_code == SI_KERNEL) {
    // There is no address. One cause is that another signal's frame did not fit on the stack.
    die_if_overflow({stack_pointer - page_size, stack_pointer}, thread_fibers);
  } else if (info->si_code > 0) {
    die_if_overflow({address_of(info->si_addr), stack_pointer}, thread_fibers);
    if (unpack_for_fault(info->si_addr)) return;
  }
  pass_on(info, context);
}

void install_handler() noexcept {
  struct sigaction action{};
  sigaction(SIGSEGV, nullptr, &action);
  // The handler is ours, or a later one that may pass faults on to ours.
  if (in_the_chain && is_handled(action)) return;
  if (!fault_handler_is_installed()) earlier = action;  // The program may have put ours back.
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (earlier.sa_flags & (SA_NODEFER | SA_RESTART));
  sigaction(SIGSEGV, &action, nullptr);
  in_the_chain = true;
}

/// A later handler may pass faults on to ours, which then has to stay as it is.
void remove_handler() noexcept {
  if (!fault_handler_is_installed()) return;
  sigaction(SIGSEGV, &earlier, nullptr);
  in_the_chain = false;
}

stack_t current_signal_stack() noexcept {
  stack_t stack{};
  system_call(SYS_sigaltstack, nullptr, &stack);
  return stack;
}

}  // namespace

FaultWatch::FaultWatch(const ThreadFibers* fibers) noexcept {
  thread_fibers = fibers;
  if ((current_signal_stack().ss_flags & SS_DISABLE) != 0) signal_stack_ = map_pages(signal_stack_size);
  if (signal_stack_.size != 0) {
    const Pages guard{signal_stack_.begin, page_size};
    if (!install_marker_guards({&guard, 1})) protect(guard, Access::none);
    const stack_t stack{guard.end(), 0, signal_stack_.size - guard.size};
    system_call(SYS_sigaltstack, &stack, nullptr);
  }
  const Locked locked(stack_locks.fault_handler);
  if (watches++ == 0) install_handler();
}

FaultWatch::~FaultWatch() {
  thread_fibers = nullptr;
  if (signal_stack_.size != 0) {
    const stack_t none{nullptr, SS_DISABLE, 0};
    const bool in_use = signal_stack_.contains(current_signal_stack().ss_sp);
    // It cannot be given up from a handler that runs on it and calls exit().
    if (!in_use || system_call(SYS_sigaltstack, &none, nullptr) == 0) unmap_pages(signal_stack_);
  }
  const Locked locked(stack_locks.fault_handler);
  if (--watches == 0) remove_handler();
}

void on_fatal_fault(LastWords say) noexcept { last_words.store(say); }

std::size_t thread_fibers_offset() noexcept {
  return address_of(&thread_fibers) - address_of(__builtin_thread_pointer());
}

bool fault_handler_is_installed() noexcept {
  struct sigaction current{};
  return sigaction(SIGSEGV, nullptr, &current) == 0 && current.sa_sigaction == on_fault;
}

}  // namespace ramie::detail
