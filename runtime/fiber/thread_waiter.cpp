#include "runtime/fiber/thread_waiter.hpp"

#include <poll.h>

#include <cstdint>

#include <ramie/cancel.hpp>

#include "runtime/os/syscall.hpp"

namespace ramie::detail {

[[gnu::noinline]] ThreadWaiter& ThreadWaiter::of_this_thread() noexcept {
  // Trivially destructible, so that waits still work in thread_local and static destructors.
  static constinit thread_local ThreadWaiter waiter;
  return waiter;
}

WaitStatus ThreadWaiter::poll_watched(TimePoint deadline) noexcept {
  pollfd fds[] = {{watch_.fd, watch_.events, 0}, {watch_.wake_fd, POLLIN, 0}};
  timespec left = to_timespec(deadline - real_now());
  const long ready = system_call(SYS_ppoll, fds, 2, deadline == no_deadline ? nullptr : &left, nullptr, 0);
  return ready == 0 ? WaitStatus::timed_out : WaitStatus::woken;
}

void ThreadWaiter::block(TimePoint deadline) noexcept {
  WaitStatus status = WaitStatus::timed_out;
  if (watch_.fd >= 0) {
    status = poll_watched(deadline);
  } else {
    constexpr int spins = 200;  // A few microseconds: about what a sleep and a wake-up would cost.
    for (int spin = 0; spin < spins && !doorbell_.rung(); ++spin) __builtin_ia32_pause();
    if (doorbell_.wait(deadline)) return sanitizer::happens_after(this);
  }
  if (!state.claim(status)) doorbell_.wait();
  sanitizer::happens_after(this);
}

void ThreadWaiter::unblock() noexcept {
  sanitizer::happens_before(this);
  const std::uint64_t one = 1;
  if (watch_.wake_fd >= 0) system_call(SYS_write, watch_.wake_fd, &one, sizeof one);
  doorbell_.ring();
}

Attachment*& ThreadWaiter::thread_locals() {
  struct AtThreadExit {
    ~AtThreadExit() { destroy_locals(of_this_thread().locals_); }
  };
  static thread_local AtThreadExit cleanup;
  return locals_;
}

void destroy_locals(Attachment*& locals) noexcept {
  const Shield shield;
  // The slot stays filled during the destructor, so that one local's destructor can use another.
  while (Attachment* ending = locals) {
    delete ending;
    if (locals == ending) locals = nullptr;
  }
}

}  // namespace ramie::detail
