// poll(), select() and epoll_wait(). The answer always comes from libc's own call with no timeout; the fiber
// parks between such calls until one of the descriptors has an event.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <new>
#include <span>

#include "src/hooks/poll_set.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(poll);
RAMIE_NEXT(ppoll);
RAMIE_NEXT(select);
RAMIE_NEXT(pselect);
RAMIE_NEXT(epoll_wait);
RAMIE_NEXT(epoll_pwait);
#if __GLIBC_PREREQ(2, 35)
RAMIE_NEXT(epoll_pwait2);
#endif

void link_polling() noexcept {}

namespace {

TimePoint deadline_after(int milliseconds) noexcept {
  return milliseconds < 0 ? no_deadline : Timeout(std::chrono::milliseconds(milliseconds)).deadline();
}

TimePoint deadline_after(const timespec* length) noexcept {
  return length == nullptr ? no_deadline : to_timeout(*length).deadline();
}

TimePoint deadline_after(const timeval* length) noexcept {
  if (length == nullptr) return no_deadline;
  const std::chrono::duration<long double> whole(length->tv_sec);  // Wide, since the sum may not overflow.
  return Timeout(whole + std::chrono::microseconds(length->tv_usec)).deadline();
}

/// Such a call waits for a signal too, which only a thread can do.
bool unblocks_a_signal(const sigset_t* mask) noexcept {
  if (mask == nullptr) return false;
  const sigset_t blocked = blocked_signals();
  for (int number = 1; number < NSIG; ++number) {
    if (sigismember(&blocked, number) == 1 && sigismember(mask, number) != 1) return true;
  }
  return false;
}

constexpr auto as_bad_descriptor = [](std::span<const int>) { return fail(EBADF); };

/// `ask` is the call with no timeout, `block` the call as it was made, and `describe` fills a PollSet.
/// `report_closed` gives the result once some of the descriptors have been closed.
int poll_with(TimePoint deadline, const sigset_t* mask, auto ask, auto describe, auto report_closed,
              auto block) {
  if (unblocks_a_signal(mask)) return call_aside(block);
  if (const int ready = ask(); ready != 0 || deadline <= TimePoint{}) {
    share_thread();
    return ready;
  }
  if (!can_park_here()) return block();
  try {
    PollSet set;
    describe(set);
    if (!set.empty() && is_refused("waiting on a descriptor")) return -1;
    for (bool timed_out = false;;) {
      const bool is_watched = set.watch();
      if (const std::vector<int> closed = set.closed(); !closed.empty()) return report_closed(closed);
      if (const int ready = ask(); ready != 0 || timed_out) return ready;
      if (!is_watched) return call_aside(block);
      const WaitStatus status = set.wait(deadline);
      if (status == WaitStatus::cancelled) return share_thread(), fail(ECANCELED);
      timed_out = status == WaitStatus::timed_out;
    }
  } catch (const std::bad_alloc&) {
    return fail(ENOMEM);
  }
}

[[gnu::noinline]] int poll_on_fiber(pollfd* entries, nfds_t count, TimePoint deadline, const sigset_t* mask,
                                    auto block) {
  const auto describe = [=](PollSet& set) {
    constexpr int output = POLLOUT | POLLWRNORM | POLLWRBAND;
    for (const pollfd& entry : std::span(entries, count)) {
      if (entry.fd < 0) continue;
      if ((entry.events & output) != 0) set.add(entry.fd, Direction::write);
      if ((entry.events & ~output) != 0 || entry.events == 0) set.add(entry.fd, Direction::read);
    }
  };
  const auto ask = [=] { return next_poll(entries, count, 0); };
  const auto report_closed = [=](std::span<const int> closed) {
    if (ask() < 0) return -1;
    int ready = 0;
    for (pollfd& entry : std::span(entries, count)) {
      if (std::ranges::count(closed, entry.fd) != 0) entry.revents = POLLNVAL;
      if (entry.revents != 0) ++ready;
    }
    return ready;
  };
  return poll_with(deadline, mask, ask, describe, report_closed, block);
}

/// The read, write and exception sets.
using FdSets = std::array<fd_set*, 3>;

[[gnu::noinline]] int select_on_fiber(int limit, FdSets sets, TimePoint deadline, const sigset_t* mask,
                                      auto block) {
  if (limit < 0) return block();
  if (limit > FD_SETSIZE) return call_aside(block);

  // Each call overwrites the sets, of which the caller need have provided only this much.
  const std::size_t size = static_cast<std::size_t>((limit + NFDBITS - 1) / NFDBITS) * sizeof(fd_mask);
  std::array<fd_set, 3> wanted{};
  for (std::size_t i = 0; i < sets.size(); ++i) {
    if (sets[i] != nullptr) std::memcpy(&wanted[i], sets[i], size);
  }
  const auto restore = [&] {
    for (std::size_t i = 0; i < sets.size(); ++i) {
      if (sets[i] != nullptr) std::memcpy(sets[i], &wanted[i], size);
    }
  };
  const auto ask = [&] {
    restore();
    timeval none{};
    return next_select(limit, sets[0], sets[1], sets[2], &none);
  };
  const auto describe = [&](PollSet& set) {
    for (int fd = 0; fd < limit; ++fd) {
      if (FD_ISSET(fd, &wanted[0]) || FD_ISSET(fd, &wanted[2])) set.add(fd, Direction::read);
      if (FD_ISSET(fd, &wanted[1])) set.add(fd, Direction::write);
    }
  };
  const int ready =
      poll_with(deadline, mask, ask, describe, as_bad_descriptor, [&] { return restore(), block(); });
  if (ready < 0) restore();
  return ready;
}

[[gnu::noinline]] int epoll_on_fiber(int epoll, epoll_event* events, int room, TimePoint deadline,
                                     const sigset_t* mask, auto block) {
  return poll_with(
      deadline, mask, [=] { return next_epoll_wait(epoll, events, room, 0); },
      [=](PollSet& set) { set.add(epoll, Direction::read); }, as_bad_descriptor, block);
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie;
using namespace ramie::detail;
using namespace ramie::detail::hooks;

RAMIE_INTERPOSER int poll(pollfd* entries, nfds_t count, int timeout) {
  const auto block = [=] { return next_poll(entries, count, timeout); };
  return on_fiber() ? poll_on_fiber(entries, count, deadline_after(timeout), nullptr, block) : block();
}

RAMIE_INTERPOSER int ppoll(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  const auto block = [=] { return next_ppoll(entries, count, timeout, mask); };
  return on_fiber() && is_valid_length(timeout)
             ? poll_on_fiber(entries, count, deadline_after(timeout), mask, block)
             : block();
}

RAMIE_INTERPOSER int select(int limit, fd_set* readable, fd_set* writable, fd_set* exceptional,
                            timeval* timeout) {
  const auto block = [=] { return next_select(limit, readable, writable, exceptional, timeout); };
  if (!on_fiber() || (timeout != nullptr && (timeout->tv_sec < 0 || timeout->tv_usec < 0))) return block();
  const TimePoint deadline = deadline_after(timeout);
  const int ready = select_on_fiber(limit, {readable, writable, exceptional}, deadline, nullptr, block);
  if (deadline != no_deadline) {  // Linux leaves the time that was not slept.
    const timespec left = to_timespec(deadline - Clock::now());
    *timeout = {left.tv_sec, left.tv_nsec / 1000};
  }
  return ready;
}

RAMIE_INTERPOSER int pselect(int limit, fd_set* readable, fd_set* writable, fd_set* exceptional,
                             const timespec* timeout, const sigset_t* mask) {
  const auto block = [=] { return next_pselect(limit, readable, writable, exceptional, timeout, mask); };
  if (!on_fiber() || !is_valid_length(timeout)) return block();
  return select_on_fiber(limit, {readable, writable, exceptional}, deadline_after(timeout), mask, block);
}

RAMIE_INTERPOSER int epoll_wait(int epoll, epoll_event* events, int room, int timeout) {
  const auto block = [=] { return next_epoll_wait(epoll, events, room, timeout); };
  return on_fiber() ? epoll_on_fiber(epoll, events, room, deadline_after(timeout), nullptr, block) : block();
}

RAMIE_INTERPOSER int epoll_pwait(int epoll, epoll_event* events, int room, int timeout,
                                 const sigset_t* mask) {
  const auto block = [=] { return next_epoll_pwait(epoll, events, room, timeout, mask); };
  return on_fiber() ? epoll_on_fiber(epoll, events, room, deadline_after(timeout), mask, block) : block();
}

#if __GLIBC_PREREQ(2, 35)
RAMIE_INTERPOSER int epoll_pwait2(int epoll, epoll_event* events, int room, const timespec* timeout,
                                  const sigset_t* mask) {
  const auto block = [=] { return next_epoll_pwait2(epoll, events, room, timeout, mask); };
  if (!on_fiber() || !is_valid_length(timeout)) return block();
  return epoll_on_fiber(epoll, events, room, deadline_after(timeout), mask, block);
}
#endif

// NOLINTBEGIN(bugprone-reserved-identifier)
RAMIE_INTERPOSER int __poll_chk(pollfd* entries, nfds_t count, int timeout, size_t room) {
  if (count > room / sizeof(pollfd)) __chk_fail();
  return poll(entries, count, timeout);
}

RAMIE_INTERPOSER int __ppoll_chk(pollfd* entries, nfds_t count, const timespec* timeout, const sigset_t* mask,
                                 size_t room) {
  if (count > room / sizeof(pollfd)) __chk_fail();
  return ppoll(entries, count, timeout, mask);
}
// NOLINTEND(bugprone-reserved-identifier)
