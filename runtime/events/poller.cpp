#include "runtime/events/poller.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <cstring>
#include <string>
#include <system_error>

#include "runtime/events/pollable.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/os/sanitizer.hpp"
#include "runtime/os/syscall.hpp"

namespace ramie::detail {
namespace {

thread_local Poller* thread_poller = nullptr;

void check(long result, const char* what) {
  if (result >= 0) return;
  throw std::system_error(static_cast<int>(-result), std::system_category(),
                          std::string("ramie: cannot start a runtime: ") + what);
}

}  // namespace

Poller::OwnedFd::OwnedFd(long result, const char* what) : fd(static_cast<int>(result)) {
  check(result, what);
}

Poller::OwnedFd::~OwnedFd() { system_call(SYS_close, fd); }

Poller::Poller()
    : epoll_(system_call(SYS_epoll_create1, EPOLL_CLOEXEC), "epoll_create1"),
      alarm_(system_call(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"),
      interrupt_(system_call(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd") {
  // One thread hears each ring of the alarm. The interrupt is level-triggered, so none can take it away from
  // the thread that it is meant for.
  check(-control(EPOLL_CTL_ADD, alarm_.fd, EPOLLIN | EPOLLET, &alarm_), "epoll_ctl");
  check(-control(EPOLL_CTL_ADD, interrupt_.fd, EPOLLIN, &interrupt_), "epoll_ctl");
}

Poller::~Poller() { Pollable::forget_poller(*this); }

[[gnu::noinline]] Poller* Poller::of_this_thread() noexcept {
  asm volatile("" ::: "memory");  // The caller may have changed thread since it last asked.
  return thread_poller;
}

void Poller::serve_this_thread() noexcept { thread_poller = this; }

int Poller::control(int operation, int fd, std::uint32_t events, void* tag) const noexcept {
  // A forked child shares the set with its parent. If it goes on to wait, that is refused.
  if (fork_generation() != fork_generation_) return 0;
  epoll_event event{.events = events, .data = {.ptr = tag}};
  return static_cast<int>(-system_call(SYS_epoll_ctl, epoll_.fd, operation, fd, &event));
}

int Poller::renew(int fd, Pollable& pollable) const noexcept {
  const int error = control(EPOLL_CTL_ADD, fd, pollable.interest(), &pollable);
  return error == EEXIST ? 0 : error;
}

int Poller::add(int fd, Pollable& pollable) noexcept {
  int error = control(EPOLL_CTL_ADD, fd, pollable.interest(), &pollable);
  if (error == EEXIST) error = update(fd, pollable);  // Left by a holder that was closed unseen.
  if (error == 0) descriptors_.fetch_add(1, relaxed);
  return error;
}

int Poller::update(int fd, Pollable& pollable) const noexcept {
  return control(EPOLL_CTL_MOD, fd, pollable.interest(), &pollable);
}

void Poller::remove(int fd) noexcept {
  control(EPOLL_CTL_DEL, fd, 0, nullptr);
  descriptors_.fetch_sub(1, relaxed);
}

void Poller::poll(int timeout_ms, Events& events) noexcept {
  constexpr int batch = 256;
  epoll_event ready[batch];
  const long count = system_call(SYS_epoll_wait, epoll_.fd, ready, batch, timeout_ms);
  if (count == -EINTR) sanitizer::run_held_signal_handlers();
  if (count == -EBADF || count == -EINVAL) fatal("the program closed the runtime's epoll descriptor");
  for (long i = 0; i < count; ++i) {
    void* tag = ready[i].data.ptr;
    if (tag == &alarm_) {
      events.alarm_rang = true;
    } else if (tag != &interrupt_) {
      static_cast<Pollable*>(tag)->deliver(ready[i].events, events.woken);
    }
  }
}

void Poller::interrupt() const noexcept {
  const std::uint64_t one = 1;
  system_call(SYS_write, interrupt_.fd, &one, sizeof one);
}

void Poller::clear_interrupt() const noexcept {
  std::uint64_t count = 0;
  system_call(SYS_read, interrupt_.fd, &count, sizeof count);
}

void Poller::set_alarm(TimePoint when) const noexcept {
  const itimerspec setting{.it_interval = {}, .it_value = to_timespec(when.time_since_epoch())};
  system_call(SYS_timerfd_settime, alarm_.fd, TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace ramie::detail
