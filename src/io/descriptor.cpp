#include "src/io/descriptor.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>

#include "runtime/os/thread.hpp"
#include "src/io/position.hpp"

namespace ramie::detail {
namespace {

constexpr WaitReason on_users{.text = "the users of a closed descriptor", .cancellable = false};

}  // namespace

Descriptor::Descriptor() noexcept : Descriptor(-1, Kind::device, Mode::non_blocking, *new Pollable) {
  closed_.store(true, relaxed);
  number_freed_ = true;
}

Descriptor::Descriptor(int fd, Kind kind, Mode mode, Pollable& pollable) noexcept
    : fd_(fd), kind_(kind), mode_(mode), fork_generation_(fork_generation()), pollable_(pollable) {}

Result<DescriptorRef> Descriptor::open(long fd, Kind kind, Mode mode) {
  if (fd < 0) return os_error(fd);
  try {
    Pollable& pollable = Pollable::of(static_cast<int>(fd));
    pollable.forget();  // The number's last holder may have been closed behind the poller's back.
    return DescriptorRef(new Descriptor(static_cast<int>(fd), kind, mode, pollable));
  } catch (...) {
    system_call(SYS_close, fd);
    throw;
  }
}

Result<DescriptorRef> Descriptor::adopt(int fd) {
  const Result<Kind> kind = kind_of(fd);
  if (!kind) return kind.error();
  const int on = 1;
  if (*kind != Kind::file) system_call(SYS_ioctl, fd, FIONBIO, &on);
  return open(fd, *kind);
}

Result<Descriptor::Kind> Descriptor::kind_of(int fd) noexcept {
  struct stat status{};
  if (const long result = system_call(SYS_fstat, fd, &status); result < 0) return os_error(result);
  if (S_ISSOCK(status.st_mode)) return Kind::socket;
  if (S_ISFIFO(status.st_mode)) return Kind::pipe;
  const bool stored = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode) || S_ISDIR(status.st_mode);
  return stored ? Kind::file : Kind::device;
}

bool Descriptor::enter(Turn* wanted) noexcept {
  const Locked locked(lock_);
  ++users_;
  if (wanted == nullptr) return false;
  wanted->requests.store(wanted->requests.load(relaxed) + 1, relaxed);
  return !std::exchange(wanted->taken, true);
}

void Descriptor::leave(Turn* held) noexcept {
  WakeList woken;
  Locked locked(lock_);
  if (held != nullptr) {
    WaitNode* next = held->waiters.claim_one();
    held->taken = next != nullptr;
    if (next != nullptr) {
      next->note = your_turn;
      woken.add(*next);
    }
  }
  if (--users_ == closers_) closing_.claim_all(woken);
  const bool abandoned = users_ == 0 && owners_ == 0;
  locked.unlock();
  if (abandoned) delete this;
}

Result<void> Descriptor::close() noexcept {
  enter(nullptr);
  const Result<void> result = close_as_user();
  leave(nullptr);
  return result;
}

Result<void> Descriptor::close_as_user() noexcept {
  Locked locked(lock_);
  if (closed_.load(relaxed)) {
    locked.unlock();
    if (fork_generation_ == fork_generation()) await_first_closer();
    return {};
  }
  closed_.store(true, release);
  closers_ = 1;
  const bool in_use = users_ > 1;
  locked.unlock();

  // In a forked child the other users are the parent's, and will never leave.
  if (fork_generation_ != fork_generation()) return status_of(count_of(system_call(SYS_close, fd_)));

  if (in_use) {
    // Each holder of a turn wakes and passes it on, so those queued behind it also come to see the flag.
    pollable_.interrupt(Direction::read);
    pollable_.interrupt(Direction::write);
    Locked waiting(lock_);
    if (users_ > closers_) closing_.wait(waiting, on_users);
  }

  cleanup.reset();
  pollable_.forget();
  publish_through_kernel();
  const long result = system_call(SYS_close, fd_);
  WakeList woken;
  const Locked finishing(lock_);
  number_freed_ = true;
  closing_.claim_all(woken);
  // Linux frees the number even when it is interrupted.
  return result == -EINTR ? Result<void>() : status_of(count_of(result));
}

void Descriptor::await_first_closer() noexcept {
  {
    WakeList woken;
    const Locked locked(lock_);
    if (number_freed_) return;
    if (++closers_ == users_) closing_.claim_all(woken);
  }
  for (;;) {
    Locked locked(lock_);
    if (number_freed_) return;
    closing_.wait(locked, on_users);
  }
}

void Descriptor::set_deadline(Direction direction, Clock::time_point when) noexcept {
  WakeList woken;
  Locked locked(lock_);
  deadline(direction).store(when, relaxed);
  // With nobody to wake, the epoch stays as it is, and so does what a short read has shown.
  if (!turn(direction).taken) return;
  turn(direction).waiters.claim_all(woken, look_again);
  Pollable& pollable = pollable_;
  locked.unlock();
  pollable.interrupt(direction);
}

void Descriptor::put_back(std::string bytes, std::uint32_t read) {
  std::forward_list<std::string> chunk;  // Allocated outside the lock.
  chunk.push_front(std::move(bytes));
  const Locked locked(lock_);
  if (kind_ == Kind::file && reads_begun() != read) return;
  put_back_.splice_after(put_back_.before_begin(), chunk);
  unread_outdated_.store(true, relaxed);
}

void Descriptor::note_changed() noexcept {
  const Locked locked(lock_);
  unread_outdated_.store(true, relaxed);
}

void Descriptor::update_unread() {
  Locked locked(lock_);
  unread_outdated_.store(false, relaxed);
  const std::forward_list<std::string> chunks = std::exchange(put_back_, {});
  locked.unlock();
  for (const std::string& chunk : chunks) unread.prepend(chunk);
  undo_read_ahead(*this);
}

Descriptor& DescriptorRef::none() noexcept {
  static Descriptor& never_open = *new Descriptor;  // Never freed, so static destructors may use it.
  return never_open;
}

DescriptorRef DescriptorRef::share() const noexcept {
  if (descriptor_ == nullptr) return {};
  const Locked locked(descriptor_->lock_);
  ++descriptor_->owners_;
  return DescriptorRef(descriptor_);
}

void DescriptorRef::release() noexcept {
  Descriptor& descriptor = *descriptor_;
  Locked locked(descriptor.lock_);
  if (--descriptor.owners_ != descriptor.weak_owners_) return;
  ++descriptor.users_;
  locked.unlock();
  static_cast<void>(descriptor.close_as_user());
  descriptor.leave(nullptr);
}

}  // namespace ramie::detail
