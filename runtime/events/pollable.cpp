#include "runtime/events/pollable.hpp"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <mutex>

#include "runtime/events/poller.hpp"
#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/os/sanitizer.hpp"
#include "runtime/os/syscall.hpp"

namespace ramie::detail {
namespace {

constexpr WaitReason reasons[] = {{.text = "a descriptor to become readable", .external = true},
                                  {.text = "a descriptor to become writable", .external = true}};

const WaitReason& reason_for(Direction direction) { return reasons[static_cast<int>(direction)]; }

/// How late a plain thread may notice a close or a cancellation while the process is out of descriptors.
constexpr Duration longest_deaf_wait = 10ms;

}  // namespace

std::uint32_t Pollable::interest() const noexcept {
  constexpr std::uint32_t for_reads = EPOLLIN | EPOLLRDHUP | EPOLLPRI | EPOLLET;
  return watches_writes_.load(relaxed) ? for_reads | EPOLLOUT : for_reads;
}

void Pollable::watch_writes() noexcept {
  if (watches_writes_.load(relaxed)) return;
  const std::lock_guard guard(registration_lock_);
  watches_writes_.store(true, relaxed);
  for (const Poller* poller : pollers_) poller->update(fd_, *this);
}

int Pollable::watch_again() noexcept {
  watch_writes();
  Poller* poller = Poller::of_this_thread();
  if (latest_poller_.load(acquire) == poller) return poller->renew(fd_, *this);
  const std::lock_guard guard(registration_lock_);
  return register_with(*poller);
}

int Pollable::watch() noexcept {
  Poller* poller = Poller::of_this_thread();
  if (latest_poller_.load(acquire) == poller) [[likely]]
    return 0;
  const std::lock_guard guard(registration_lock_);
  return register_with(*poller);
}

int Pollable::register_with(Poller& poller) noexcept {
  const bool is_known = std::find(pollers_.begin(), pollers_.end(), &poller) != pollers_.end();
  sanitizer::happens_before(this);  // The kernel carries this entry's address to deliver().
  if (const int error = is_known ? poller.renew(fd_, *this) : poller.add(fd_, *this)) return error;
  if (!is_known) pollers_.push_back(&poller);
  latest_poller_.store(&poller, release);
  return 0;
}

void Pollable::forget() noexcept {
  const std::lock_guard guard(registration_lock_);
  latest_poller_.store(nullptr, relaxed);
  for (Poller* poller : pollers_) poller->remove(fd_);
  pollers_.clear();
  watches_writes_.store(false, relaxed);
  exception_.store(false, relaxed);
}

Pollable::Outcome Pollable::wait(Direction direction, std::uint32_t seen, TimePoint deadline) noexcept {
  if (!Waiter::current().is_fiber) [[unlikely]]
    return wait_on_thread(direction, seen, deadline);
  if (Poller::of_this_thread() == nullptr) [[unlikely]]
    fatal("a fiber waited for real IO inside simulate(); stand a channel in for it, or use run()");
  if (direction == Direction::write) watch_writes();
  if (const int error = watch()) return {WaitStatus::woken, error};
  Locked locked(lock_);
  if (epoch(direction) != seen) return {WaitStatus::woken, 0};
  return {side(direction).waiters.wait(locked, reason_for(direction), deadline).status, 0};
}

// A plain thread may have no runtime to poll for it, so it polls for itself.
Pollable::Outcome Pollable::wait_on_thread(Direction direction, std::uint32_t seen,
                                           TimePoint deadline) noexcept {
  const auto wake_fd = static_cast<int>(system_call(SYS_eventfd2, 0, EFD_CLOEXEC));
  // With no descriptor to be woken through, it looks up from time to time instead.
  const TimePoint until = wake_fd >= 0 ? deadline : std::min(deadline, real_now() + longest_deaf_wait);
  ThreadWaiter& self = ThreadWaiter::of_this_thread();
  self.watch({fd_, static_cast<short>(direction == Direction::read ? POLLIN : POLLOUT), wake_fd});
  self.begin(reason_for(direction));
  const bool queued = enqueue(direction, seen, self.node);
  if (!queued && self.claim()) self.wake();
  const WaitStatus status = self.park(until);
  if (queued) withdraw(direction, self.node);
  self.watch({});
  if (wake_fd >= 0) system_call(SYS_close, wake_fd);
  return {status == WaitStatus::timed_out && until != deadline ? WaitStatus::woken : status, 0};
}

bool Pollable::enqueue(Direction direction, std::uint32_t seen, WaitNode& node) noexcept {
  node.waiter = &Waiter::current();
  const Locked locked(lock_);
  if (epoch(direction) != seen) return false;
  side(direction).waiters.push(node);
  return true;
}

void Pollable::withdraw(Direction direction, WaitNode& node) noexcept {
  const Locked locked(lock_);
  if (node.place != WaitNode::Place::won) side(direction).waiters.withdraw(node);
}

void Pollable::advance(Direction direction, WakeList& woken) noexcept {
  side(direction).epoch.store(epoch(direction) + 1, release);
  side(direction).waiters.claim_all(woken);
}

void Pollable::interrupt(Direction direction) noexcept {
  WakeList woken;
  const Locked locked(lock_);
  advance(direction, woken);
}

void Pollable::deliver(std::uint32_t events, WakeList& woken) noexcept {
  constexpr std::uint32_t broken = EPOLLHUP | EPOLLERR;
  constexpr std::uint32_t exceptional = broken | EPOLLRDHUP | EPOLLPRI;
  sanitizer::happens_after(this);
  const Locked locked(lock_);
  if ((events & exceptional) != 0) exception_.store(true, relaxed);  // Published by the epoch.
  if ((events & (EPOLLIN | exceptional)) != 0) advance(Direction::read, woken);
  if ((events & (EPOLLOUT | broken)) != 0) advance(Direction::write, woken);
}

}  // namespace ramie::detail
