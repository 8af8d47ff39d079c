#include "runtime/locks/foreign_call.hpp"

#include <unwind.h>

#include <csignal>
#include <cstdint>
#include <utility>

#include "runtime/fiber/float_state.hpp"
#include "runtime/os/syscall.hpp"

namespace ramie::detail {
namespace {

constinit thread_local bool blocks_in_place = false;

/// The usual sign of a handler: a handled signal that workers start with unblocked is blocked now. It also
/// shows those that ThreadSanitizer calls late, with no frame of the kernel's.
bool blocks_handled_signal(const Worker& worker) noexcept {
  std::uint64_t blocked = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &blocked, sizeof blocked);
  for (; blocked != 0; blocked &= blocked - 1) {
    const int number = __builtin_ctzll(blocked) + 1;
    if (sigismember(&worker.scheduler.workers.signal_mask(), number) == 1) continue;
    struct {
      sighandler_t handler;
      std::uint64_t flags, restorer, mask;
    } action{};
    system_call(SYS_rt_sigaction, number, nullptr, &action, sizeof action.mask);
    if (action.handler != SIG_DFL && action.handler != SIG_IGN) return true;
  }
  return false;
}

/// It takes microseconds.
bool has_signal_frame() noexcept {
  const auto visit = [](_Unwind_Context* frame, void* interrupted) {
    _Unwind_GetIPInfo(frame, static_cast<int*>(interrupted));
    return *static_cast<int*>(interrupted) != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  const BlockInPlace block_in_place;  // The unwinder takes locks.
  int interrupted = 0;
  _Unwind_Backtrace(visit, &interrupted);
  return interrupted != 0;
}

bool is_in_signal_handler(const Worker& worker) noexcept {
  if (blocks_handled_signal(worker)) return true;
  // SA_NODEFER and SA_RESETHAND hide that sign, but no handler starts with the mark.
  if (FloatState::current().is_marked()) [[likely]]
    return false;
  if (has_signal_frame()) return true;
  FloatState::current().marked().load();  // The fiber had lost it, as by a longjmp() out of a handler.
  return false;
}

}  // namespace

[[gnu::noinline]] bool is_in_fiber_code() noexcept {
  const Worker* worker = Worker::current();
  const Fiber* fiber = fiber_on(worker);
  return fiber != nullptr && !worker->lease.is_inside() && !fiber->state.is_open() && !blocks_in_place;
}

bool can_park_here() noexcept {
  if (!is_in_fiber_code()) return false;
  const Worker& worker = *Worker::current();
  return !worker.scheduler.inherited() && !is_in_signal_handler(worker);
}

bool should_park_here() noexcept {
  return is_in_fiber_code() && (hooks_linked.load(relaxed) || has_neighbours(*Worker::current())) &&
         can_park_here();
}

[[gnu::noinline]] BlockInPlace::BlockInPlace() noexcept : outer_(std::exchange(blocks_in_place, true)) {}

[[gnu::noinline]] BlockInPlace::~BlockInPlace() { blocks_in_place = outer_; }

Timeout to_timeout(const timespec& length) noexcept {
  const Duration whole = Timeout(std::chrono::seconds(length.tv_sec)).length();
  if (length.tv_sec < 0 || whole == Duration::max()) return whole;
  return whole + Duration(length.tv_nsec);
}

TimePoint to_deadline(clockid_t clock, const timespec* time) noexcept {
  if (time == nullptr) return no_deadline;
  timespec now{};
  clock_gettime(clock, &now);
  const Duration target = to_timeout(*time).length();
  return target == Duration::max() ? no_deadline : Timeout(target - to_timeout(now).length()).deadline();
}

}  // namespace ramie::detail
