#include "runtime/os/futex.hpp"

#include <linux/futex.h>

#include <algorithm>
#include <cerrno>

#include "runtime/os/syscall.hpp"

namespace ramie::detail {
namespace {

/// False on reaching the deadline.
bool futex_wait(Atomic<std::uint32_t>& word, std::uint32_t expected, TimePoint deadline) noexcept {
  TimePoint stop = deadline;
  if (sanitizer::has_tsan()) [[unlikely]] {
    sanitizer::run_held_signal_handlers();
    stop = std::min(deadline, real_now() + 100ms);  // For a signal that comes just before the wait.
  }
  const timespec until = to_timespec(stop.time_since_epoch());
  const long result = system_call(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                                  stop == no_deadline ? nullptr : &until, 0, FUTEX_BITSET_MATCH_ANY);
  return result != -ETIMEDOUT || stop != deadline;
}

void futex_wake(Atomic<std::uint32_t>* word) noexcept { system_call(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace

void Doorbell::ring() noexcept {
  if (word_.exchange(posted, release) == awaited) futex_wake(&word_);
}

bool Doorbell::wait(TimePoint deadline) noexcept {
  std::uint32_t expected = quiet;
  if (word_.compare_exchange_strong(expected, awaited, relaxed)) {
    while (futex_wait(word_, awaited, deadline) && !rung()) {
    }
  }
  return word_.exchange(quiet, acquire) == posted;
}

void ThreadLock::lock_contended() noexcept {
  constexpr int spins = 100;  // About as long as the usual holder needs.
  for (int spin = 0; spin < spins; ++spin) {
    __builtin_ia32_pause();
    std::uint32_t expected = unlocked;
    if (word_.load(relaxed) == unlocked && word_.compare_exchange_strong(expected, locked, acquire)) return;
  }
  while (word_.exchange(contended, acquire) != unlocked) futex_wait(word_, contended, no_deadline);
}

void ThreadLock::wake_one() noexcept { futex_wake(&word_); }

}  // namespace ramie::detail
