#include "runtime/os/spin.hpp"

#include <ramie/detail/spin_lock.hpp>

#include "runtime/os/lock_user.hpp"
#include "runtime/os/syscall.hpp"

namespace ramie::detail {
namespace {

void pause_for(unsigned pauses) noexcept {
  while (pauses-- > 0) __builtin_ia32_pause();
}

}  // namespace

void Backoff::pause() noexcept {
  // The first pause is long, so that a holder does many operations for each time the line changes core.
  constexpr unsigned first_pause = 16;
  constexpr unsigned spinning_rounds = 5;
  // Yielding does nothing for a holder that has a lower priority, or is stopped.
  constexpr unsigned yielding_rounds = 50;

  const unsigned round = rounds_++;
  if (round < spinning_rounds) {
    pause_for(first_pause << round);
  } else if (round < yielding_rounds) {
    system_call(SYS_sched_yield);
  } else {
    const timespec nap = to_timespec(50us);
    system_call(SYS_nanosleep, &nap, nullptr);
  }
}

void SpinLock::lock_contended() noexcept {
  const TimePoint start = real_now();
  Backoff backoff;
  do {
    backoff.pause();
  } while (held_.load(relaxed) || !try_lock());
  if (WorkerLockUser* worker = WorkerLockUser::current()) worker->add_friction(real_now() - start);
}

TimePoint spin_until(TimePoint end) noexcept {
  for (;;) {
    pause_for(4);
    if (const TimePoint now = real_now(); now >= end) return now;
  }
}

}  // namespace ramie::detail
