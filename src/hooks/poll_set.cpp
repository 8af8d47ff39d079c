#include "src/hooks/poll_set.hpp"

#include <span>

#include "src/hooks/descriptor_wait.hpp"

namespace ramie::detail::hooks {

void PollSet::add(int fd, Direction direction) {
  Pollable& pollable = Pollable::of(fd);
  members_.push_back({&pollable, fd, direction, pollable.hook_notes.closings.load(acquire)});
}

bool PollSet::watch() noexcept {
  for (Member& member : members_) {
    member.epoch = member.pollable->epoch(member.direction);
    const int error = watch_afresh(*member.pollable);
    // A regular file has no events to wait for, and the kernel's answer will tell of a closed descriptor.
    if (error != 0 && error != EPERM && error != EBADF) return false;
  }
  return true;
}

std::vector<int> PollSet::closed() const {
  std::vector<int> numbers;
  for (const Member& member : members_) {
    if (member.pollable->hook_notes.closings.load(acquire) != member.closings) numbers.push_back(member.fd);
  }
  return numbers;
}

WaitStatus PollSet::wait(TimePoint deadline) noexcept {
  static constexpr WaitReason on_descriptors{.text = "poll(), select() or epoll_wait()", .external = true};
  const Pin pin;
  std::size_t queued = 0;
  const Waited waited = wait_once(on_descriptors, deadline, [&](Waiter& self) {
    for (Member& member : members_) {
      if (!member.pollable->enqueue(member.direction, member.epoch, member.node)) break;
      ++queued;
    }
    if (queued != members_.size() && self.claim()) self.wake();
  });
  for (Member& member : std::span(members_).first(queued))
    member.pollable->withdraw(member.direction, member.node);
  return waited.status;
}

}  // namespace ramie::detail::hooks
