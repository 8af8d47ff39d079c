#pragma once

// A runtime's epoll set. Besides users' descriptors it holds a timerfd, the alarm, and an eventfd that
// interrupts the worker who is blocked on it. Any number of threads may poll at once.

#include <ramie/detail/wait_queue.hpp>

#include "runtime/os/thread.hpp"
#include "runtime/os/time.hpp"

namespace ramie::detail {

class Pollable;

class Poller {
 public:
  /// Throws `std::system_error` if the process is out of descriptors.
  Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;
  ~Poller();

  /// The poller of the runtime whose worker the calling thread is, or null.
  static Poller* of_this_thread() noexcept;
  void serve_this_thread() noexcept;

  struct Events {
    /// The waiters on descriptors that became ready, claimed.
    WakeList woken;
    bool alarm_rang = false;
  };

  /// Collects events, waiting up to `timeout_ms` for the first; -1 waits for ever.
  void poll(int timeout_ms, Events& events) noexcept;

  /// Makes every poll() return at once, until clear_interrupt().
  void interrupt() const noexcept;
  void clear_interrupt() const noexcept;

  void set_alarm(TimePoint when) const noexcept;

  /// Whether any descriptor is registered. Otherwise only a thread that blocks has reason to poll.
  [[nodiscard]] bool has_descriptors() const noexcept { return descriptors_.load(relaxed) != 0; }

 private:
  friend class Pollable;

  /// Gives an errno or 0.
  int add(int fd, Pollable& pollable) noexcept;
  /// add() for a number that is counted already, and may or may not still be in the set.
  int renew(int fd, Pollable& pollable) const noexcept;
  /// After its interest has changed.
  int update(int fd, Pollable& pollable) const noexcept;
  void remove(int fd) noexcept;

  class OwnedFd {
   public:
    OwnedFd(long result, const char* what);
    OwnedFd(const OwnedFd&) = delete;
    OwnedFd& operator=(const OwnedFd&) = delete;
    ~OwnedFd();
    const int fd;
  };

  /// Every change to the set. Gives an errno or 0.
  int control(int operation, int fd, std::uint32_t events, void* tag) const noexcept;

  OwnedFd epoll_;
  OwnedFd alarm_;
  OwnedFd interrupt_;
  const unsigned fork_generation_ = fork_generation();
  Atomic<long> descriptors_{0};
};

}  // namespace ramie::detail
