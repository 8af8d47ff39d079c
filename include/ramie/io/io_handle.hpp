#pragma once

#include <cstddef>
#include <utility>

#include <ramie/clock.hpp>
#include <ramie/detail/deadline.hpp>
#include <ramie/io/io_error.hpp>
#include <ramie/result.hpp>

namespace ramie {

namespace detail {

class Descriptor;

/// One owner of a Descriptor. The last one closes it. An empty one stands for a closed descriptor.
class DescriptorRef {
 public:
  DescriptorRef() = default;
  explicit DescriptorRef(Descriptor* adopted) noexcept : descriptor_(adopted) {}
  DescriptorRef(DescriptorRef&& other) noexcept : descriptor_(std::exchange(other.descriptor_, nullptr)) {}
  DescriptorRef& operator=(DescriptorRef&& other) noexcept {
    DescriptorRef taken(std::move(other));
    std::swap(descriptor_, taken.descriptor_);
    return *this;
  }
  ~DescriptorRef() {
    if (descriptor_ != nullptr) release();
  }

  [[nodiscard]] DescriptorRef share() const noexcept;
  Descriptor& operator*() const noexcept { return descriptor_ != nullptr ? *descriptor_ : none(); }
  Descriptor* operator->() const noexcept { return &**this; }

 private:
  static Descriptor& none() noexcept;
  void release() noexcept;

  Descriptor* descriptor_ = nullptr;
};

}  // namespace detail

/// What every socket, pipe and file has. A handle owns its descriptor and can be moved but not copied. Any
/// number of fibers and threads may call its members at once, and it may be moved or destroyed while they are
/// parked in one. A default-constructed or moved-from handle is closed.
class IoHandle {
 public:
  IoHandle() = default;
  explicit IoHandle(detail::DescriptorRef descriptor) noexcept : descriptor_(std::move(descriptor)) {}

  /// Ends every operation in progress with `Error::closed`, waits for them to leave, and closes the
  /// descriptor. Closing twice is harmless. Not a cancellation point.
  Status close() const noexcept;

  [[nodiscard]] bool is_open() const noexcept { return native_handle() >= 0; }

  /// The descriptor's number, which stays this handle's to close; -1 once closed.
  [[nodiscard]] int native_handle() const noexcept;

  /// From `deadline` on, reads and accepts give `Error::timed_out`, those already waiting included. A later
  /// deadline, `no_deadline` or `{}` makes the handle usable again.
  void set_read_deadline(detail::Deadline deadline) const noexcept;
  /// The same for writes.
  void set_write_deadline(detail::Deadline deadline) const noexcept;
  /// The same for both.
  void set_deadline(detail::Deadline deadline) const noexcept;

  /// Deadlines counted from now.
  void set_read_deadline(Timeout timeout) const noexcept { set_read_deadline(timeout.deadline()); }
  void set_write_deadline(Timeout timeout) const noexcept { set_write_deadline(timeout.deadline()); }
  void set_deadline(Timeout timeout) const noexcept { set_deadline(timeout.deadline()); }

  /// Waits until a read would not, for code that makes its own system calls. Throws `Cancelled`.
  Result<void> wait_readable() const;
  /// Waits until a write would not. Throws `Cancelled`.
  Result<void> wait_writable() const;

 protected:
  [[nodiscard]] const detail::DescriptorRef& descriptor() const noexcept { return descriptor_; }

 private:
  detail::DescriptorRef descriptor_;
};

/// Lets the process open as many descriptors as its hard limit allows, where the usual start is 1,024, and
/// gives that number. Children inherit it, and `select(2)` cannot take the higher numbers.
std::size_t raise_descriptor_limit() noexcept;

}  // namespace ramie
