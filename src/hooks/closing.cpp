// The calls that close a descriptor or change its mode, on any thread. They wake the fibers that wait on it
// and drop its notes. Nothing else depends on seeing them all.

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>

#include "runtime/events/pollable.hpp"
#include "runtime/os/syscall.hpp"
#include "src/hooks/call.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(close);
RAMIE_NEXT(dup2);
RAMIE_NEXT(dup3);
RAMIE_NEXT(fclose);
RAMIE_NEXT(fcntl);
RAMIE_NEXT(ioctl);
RAMIE_NEXT(setsockopt);

void link_closing() noexcept {}

namespace {

/// The entry of a descriptor that a hook has waited on, or null. A child of fork() or vfork() has closed
/// nothing of its parent's, whose epoll set it shares, so it gets null too. So does a signal handler on a
/// worker, which may have interrupted the holder of a lock that waking needs.
Pollable* watched_entry(int fd) noexcept {
  Pollable* pollable = Pollable::find(fd);
  if (pollable == nullptr) return nullptr;
  const pid_t process = pollable->hook_notes.waited_in.load(seq_cst);
  if (process == 0 || (Worker::current() != nullptr && !can_park_here())) return nullptr;
  return process == system_call(SYS_getpid) ? pollable : nullptr;
}

void note_closing(Pollable& pollable) noexcept {
  HookNotes& notes = pollable.hook_notes;
  notes.closings.fetch_add(1, release);  // Pairs with DescriptorWait::was_closed().
  notes.waited_in.store(0, relaxed);
  notes.pace.store(HookNotes::Pace::slow, relaxed);
  for (Atomic<bool>& turn : notes.turn_taken) turn.store(false, relaxed);
  pollable.forget();
}

void wake_waiters(Pollable& pollable) noexcept {
  pollable.interrupt(Direction::read);
  pollable.interrupt(Direction::write);
}

/// Waiters are woken last, so that one in poll() finds the descriptor gone.
[[gnu::always_inline]] inline int closing(int fd, std::invocable auto call) {
  Pollable* pollable = watched_entry(fd);
  if (pollable == nullptr) [[likely]]
    return call();
  note_closing(*pollable);
  const int result = call();
  wake_waiters(*pollable);
  return result;
}

int replacing(int source, int target, std::invocable auto call) {
  const bool closes =
      watched_entry(target) != nullptr && source != target && system_call(SYS_fcntl, source, F_GETFD) >= 0;
  return closes ? closing(target, call) : call();
}

void note_new_mode(int fd) noexcept {
  if (Pollable* pollable = Pollable::find(fd))
    pollable->hook_notes.pace.store(HookNotes::Pace::slow, relaxed);
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie::detail;
using namespace ramie::detail::hooks;

RAMIE_INTERPOSER int close(int fd) {
  return closing(fd, [=] { return next_close(fd); });
}

RAMIE_INTERPOSER int dup2(int source, int target) noexcept {
  return replacing(source, target, [=] { return next_dup2(source, target); });
}

RAMIE_INTERPOSER int dup3(int source, int target, int flags) noexcept {
  const auto call = [=] { return next_dup3(source, target, flags); };
  return (flags & ~O_CLOEXEC) == 0 ? replacing(source, target, call) : call();
}

RAMIE_INTERPOSER int fclose(FILE* stream) {
  const int errno_before = errno;
  const int fd = fileno(stream);
  errno = errno_before;
  return closing(fd, [=] { return next_fclose(stream); });
}

RAMIE_INTERPOSER int close_range(unsigned first, unsigned last, int flags) noexcept {
  // With a flag, the descriptors stay open for the process's other threads.
  for (unsigned fd = first; flags == 0 && fd <= last && fd <= Pollable::highest_number(); ++fd) {
    if (watched_entry(static_cast<int>(fd)) != nullptr) close(static_cast<int>(fd));
  }
  const long result = system_call(SYS_close_range, first, last, flags);
  return result < 0 ? fail(static_cast<int>(-result)) : 0;
}

RAMIE_INTERPOSER int fcntl(int fd, int command, ...) {
  std::va_list list;
  va_start(list, command);
  void* argument = va_arg(list, void*);
  va_end(list);
  if (command == F_SETFL) note_new_mode(fd);
  return next_fcntl(fd, command, argument);
}

extern "C" [[gnu::alias("fcntl"), gnu::visibility("default")]] int fcntl64(int fd, int command, ...);

RAMIE_INTERPOSER int ioctl(int fd, unsigned long request, ...) noexcept {
  std::va_list list;
  va_start(list, request);
  void* argument = va_arg(list, void*);
  va_end(list);
  if (request == FIONBIO) note_new_mode(fd);
  return next_ioctl(fd, request, argument);
}

RAMIE_INTERPOSER int setsockopt(int fd, int level, int name, const void* value, socklen_t size) noexcept {
  if (level == SOL_SOCKET && name == SO_RCVTIMEO) note_new_mode(fd);
  return next_setsockopt(fd, level, name, value, size);
}
