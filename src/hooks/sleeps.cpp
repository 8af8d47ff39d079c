// The sleeps. They keep Ramie's Clock, so a simulation skips them.

#include <threads.h>
#include <unistd.h>

#include <ctime>

#include "src/hooks/call.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(sleep);
RAMIE_NEXT(usleep);
RAMIE_NEXT(nanosleep);
RAMIE_NEXT(clock_nanosleep);
RAMIE_NEXT(thrd_sleep);

void link_sleeps() noexcept {}

namespace {

bool can_sleep(const timespec* time) noexcept {
  return on_fiber() && time != nullptr && is_valid_length(time) && can_park_here();
}

/// Gives 0, or -1 with errno and `left` set.
int pause_for(const timespec& length, timespec* left) noexcept {
  const TimePoint deadline = to_timeout(length).deadline();
  if (pause_until(deadline)) return 0;
  if (left != nullptr) *left = to_timespec(deadline - Clock::now());
  return -1;
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie::detail;
using namespace ramie::detail::hooks;

RAMIE_INTERPOSER unsigned sleep(unsigned seconds) {
  timespec length{seconds, 0};
  if (!can_sleep(&length)) return next_sleep(seconds);
  return pause_for(length, &length) == 0 ? 0 : static_cast<unsigned>(length.tv_sec);
}

RAMIE_INTERPOSER int usleep(useconds_t microseconds) {
  const timespec length{microseconds / 1'000'000, microseconds % 1'000'000 * 1000L};
  return can_sleep(&length) ? pause_for(length, nullptr) : next_usleep(microseconds);
}

RAMIE_INTERPOSER int nanosleep(const timespec* length, timespec* left) {
  return can_sleep(length) ? pause_for(*length, left) : next_nanosleep(length, left);
}

RAMIE_INTERPOSER int thrd_sleep(const timespec* length, timespec* left) {
  constexpr int not_a_signal = -2;
  if (!can_sleep(length)) return next_thrd_sleep(length, left);
  return pause_for(*length, left) == 0 ? 0 : not_a_signal;
}

RAMIE_INTERPOSER int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  const bool is_wall_time =
      clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
  if (!is_wall_time || !can_sleep(time)) return next_clock_nanosleep(clock, flags, time, left);
  const int errno_before = errno;
  const bool slept =
      (flags & TIMER_ABSTIME) != 0 ? pause_until(to_deadline(clock, time)) : pause_for(*time, left) == 0;
  errno = errno_before;
  return slept ? 0 : ECANCELED;
}
