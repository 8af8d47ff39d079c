#include <ramie/io/io_handle.hpp>

#include <sys/resource.h>

#include "src/io/operation.hpp"
#include "src/io/transfer.hpp"

namespace ramie {

using detail::Direction;

namespace {

Result<void> wait_until_ready(const detail::DescriptorRef& descriptor, Direction direction) {
  detail::Operation operation(descriptor, direction);
  if (const Result<void> begun = operation.begin(); !begun) return begun;
  if (direction == Direction::read && !operation.descriptor().unread.empty()) return {};
  return detail::status_of(operation.retry([&](int fd) { return detail::poll_once(fd, direction); }));
}

}  // namespace

Status IoHandle::close() const noexcept { return descriptor_->close(); }

int IoHandle::native_handle() const noexcept { return descriptor_->closed() ? -1 : descriptor_->fd(); }

void IoHandle::set_read_deadline(detail::Deadline deadline) const noexcept {
  descriptor_->set_deadline(Direction::read, deadline.time());
}

void IoHandle::set_write_deadline(detail::Deadline deadline) const noexcept {
  descriptor_->set_deadline(Direction::write, deadline.time());
}

void IoHandle::set_deadline(detail::Deadline deadline) const noexcept {
  const detail::DescriptorRef kept = descriptor_.share();  // The reader that this wakes may drop the handle.
  kept->set_deadline(Direction::read, deadline.time());
  kept->set_deadline(Direction::write, deadline.time());
}

Result<void> IoHandle::wait_readable() const { return wait_until_ready(descriptor_, Direction::read); }

Result<void> IoHandle::wait_writable() const { return wait_until_ready(descriptor_, Direction::write); }

std::size_t raise_descriptor_limit() noexcept {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace ramie
