#pragma once

// An open descriptor and everyone who has to do with it.
//
// Owners are handles; users are calls in progress. The number is closed only once no user can still pass it
// to the kernel, so nobody ever reads from the descriptor that gets it next. The object is freed when there
// is neither owner nor user, so a call never needs its handle again after it has entered.

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <string>
#include <utility>

#include <ramie/detail/wait_queue.hpp>
#include <ramie/io/io_handle.hpp>

#include "runtime/events/pollable.hpp"
#include "runtime/os/sanitizer.hpp"
#include "runtime/os/syscall.hpp"
#include "runtime/os/touch.hpp"
#include "src/io/os_error.hpp"
#include "src/io/read_buffer.hpp"

namespace ramie::detail {

// ThreadSanitizer sees none of these system calls, so it is told that whatever was done before a write or a
// close happens before whatever follows a later read.
inline char io_order;
inline void publish_through_kernel() noexcept { sanitizer::happens_before(&io_order); }
inline void observe_through_kernel() noexcept { sanitizer::happens_after(&io_order); }

class Descriptor {
 public:
  enum class Kind : std::uint8_t {
    tcp,     ///< A short read shows that there is no more.
    socket,  ///< A read may stop short at a message's end, or at descriptors passed along.
    pipe,    ///< A write may raise SIGPIPE.
    device,  ///< A terminal, an eventfd and the like.
    file,    ///< Always ready, with one position for reading and writing.
  };

  enum class Mode : std::uint8_t { non_blocking, blocking };

  /// Takes over what a system call returned: a descriptor or a negated errno.
  static Result<DescriptorRef> open(long fd, Kind kind, Mode mode = Mode::non_blocking);

  /// Takes over a descriptor of any kind, and makes it non-blocking.
  static Result<DescriptorRef> adopt(int fd);

  static Result<Kind> kind_of(int fd) noexcept;

  Result<void> close() noexcept;
  void set_deadline(Direction direction, Clock::time_point deadline) noexcept;

  /// Puts bytes in front of `unread`, as of the next read to begin. It needs no turn, which a parked reader
  /// might keep for ever. They came from the read that made reads_begun() `read`; if a file has been used
  /// since, its position stays where it is.
  void put_back(std::string bytes, std::uint32_t read);
  [[nodiscard]] std::uint32_t reads_begun() noexcept { return turn(Direction::read).requests.load(relaxed); }
  /// Says that a file's contents have changed, so that the next read drops what was read ahead.
  void note_changed() noexcept;

  [[nodiscard]] bool closed() const noexcept { return closed_.load(acquire); }
  [[nodiscard]] bool timed_out(Direction direction) noexcept {
    const Clock::time_point when = deadline(direction).load(relaxed);
    return when != no_deadline && Clock::now() >= when && !closed();
  }
  [[nodiscard]] int fd() const noexcept { return fd_; }
  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  [[nodiscard]] Mode mode() const noexcept { return mode_; }

  /// Belongs to whoever has the turn to read.
  ReadBuffer unread;
  /// How much of the latest write went out.
  Atomic<std::size_t> written{0};
  /// Set before the descriptor is shared, and destroyed just before it is closed.
  std::unique_ptr<Attachment> cleanup;

 private:
  friend class DescriptorRef;
  friend class Operation;
  friend class Use;
  friend class WeakOwners;

  /// The right to read, or to write. It passes straight to the oldest waiter.
  struct Turn {
    bool taken = false;
    /// The holder's: the kernel had nothing more at `drained_epoch`.
    bool drained = false;
    std::uint32_t drained_epoch = 0;
    /// How many operations have asked for it. Written under the lock.
    Atomic<std::uint32_t> requests{0};
    WaitQueue waiters;
  };

  /// Why a waiter for a turn was woken.
  enum Note : std::uint8_t { look_again, your_turn };

  /// A descriptor that was never open.
  Descriptor() noexcept;
  Descriptor(int fd, Kind kind, Mode mode, Pollable& pollable) noexcept;

  Turn& turn(Direction direction) noexcept {
    return turns_[kind_ == Kind::file ? 0 : static_cast<int>(direction)];
  }
  Atomic<Clock::time_point>& deadline(Direction direction) noexcept {
    return deadlines_[static_cast<int>(direction)];
  }

  /// Becomes a user. True if `wanted`, which may be null, was free and is now the caller's.
  bool enter(Turn* wanted) noexcept;
  /// Passes on `held`, which may be null, and may free the object.
  void leave(Turn* held) noexcept;
  /// For the holder of the turn to read, while the descriptor is open.
  void update_unread();
  /// A user only.
  Result<void> close_as_user() noexcept;
  void await_first_closer() noexcept;

  const int fd_;
  const Kind kind_;
  const Mode mode_;
  const unsigned fork_generation_;
  Pollable& pollable_;

  // Written under the lock and read anywhere. Pollable::interrupt() publishes them to a waiting operation.
  Atomic<bool> closed_{false};
  Atomic<Clock::time_point> deadlines_[2] = {no_deadline, no_deadline};

  /// System calls since an operation last let other fibers run. A lost update does no harm.
  Atomic<std::uint32_t> streak_{0};

  /// Asks the next read to call update_unread(). Written under the lock.
  Atomic<bool> unread_outdated_{false};

  // Under the lock.
  SpinLock lock_;
  bool number_freed_ = false;
  std::uint32_t owners_ = 1;
  /// The owners that do not keep it open.
  std::uint32_t weak_owners_ = 0;
  std::uint32_t users_ = 0;
  /// The users that have come to close it. The first waits for the other users, and the rest for the first.
  std::uint32_t closers_ = 0;
  Turn turns_[2];
  WaitQueue closing_;
  std::forward_list<std::string> put_back_;
};

template <class Handle>
Result<Handle> handle_for(Result<DescriptorRef> descriptor) noexcept {
  if (!descriptor) return descriptor.error();
  return Handle(std::move(*descriptor));
}

/// Takes over both ends of a pipe or a pair of sockets.
template <class Handle>
std::pair<Handle, Handle> handles_for(const int (&ends)[2], Descriptor::Kind kind) {
  return {Handle(*Descriptor::open(ends[0], kind)), Handle(*Descriptor::open(ends[1], kind))};
}

/// While it lives, `count` handles that outlive it keep the object, but do not keep the descriptor open.
class WeakOwners {
 public:
  WeakOwners(Descriptor& descriptor, std::uint32_t count) noexcept : descriptor_(descriptor), count_(count) {
    const Locked locked(descriptor_.lock_);
    descriptor_.weak_owners_ += count_;
  }
  WeakOwners(const WeakOwners&) = delete;
  WeakOwners& operator=(const WeakOwners&) = delete;
  ~WeakOwners() {
    const Locked locked(descriptor_.lock_);
    descriptor_.weak_owners_ -= count_;
  }

 private:
  Descriptor& descriptor_;
  const std::uint32_t count_;
};

/// Keeps a descriptor's number for system calls that need no turn and never wait for readiness.
class Use {
 public:
  explicit Use(const DescriptorRef& descriptor) noexcept : descriptor_(*descriptor) {
    descriptor_.enter(nullptr);
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() { descriptor_.leave(nullptr); }

  [[nodiscard]] Descriptor& descriptor() const noexcept { return descriptor_; }

  /// Makes a system call whose first argument is the descriptor.
  Result<std::size_t> call(long number, auto... arguments) const noexcept {
    if (descriptor_.closed()) return Error::closed;
    long result = -EINTR;
    while (result == -EINTR) result = system_call(number, descriptor_.fd(), arguments...);
    return count_of(result);
  }

  /// The same for a call that is given the program's `memory`, which may lie on a packed stack.
  Result<std::size_t> call_with(Bytes memory, long number, auto... arguments) const noexcept {
    touch_for_kernel(memory.data(), memory.size());
    const Result<std::size_t> count = call(number, arguments...);
    if (count || count.error() != std::errc::bad_address) return count;
    touch_for_kernel(memory.data(), memory.size());  // It may have been packed just after the first touch.
    return call(number, arguments...);
  }

 private:
  Descriptor& descriptor_;
};

}  // namespace ramie::detail
