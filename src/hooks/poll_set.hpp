#pragma once

// A fiber's wait on several descriptors at once:  watch();  ask the kernel;  wait();  and again.

#include <cstdint>
#include <vector>

#include "runtime/events/pollable.hpp"
#include "src/hooks/call.hpp"

namespace ramie::detail::hooks {

class PollSet {
 public:
  /// `fd` is open.
  void add(int fd, Direction direction);

  [[nodiscard]] bool empty() const noexcept { return members_.empty(); }

  /// From here on an event ends the next wait(). False if the kernel has no room to watch them all.
  bool watch() noexcept;

  /// The descriptors that have been closed since add(). Their numbers may be others' by now.
  [[nodiscard]] std::vector<int> closed() const;

  WaitStatus wait(TimePoint deadline) noexcept;

 private:
  struct Member {
    Pollable* pollable;
    int fd;
    Direction direction;
    std::uint32_t closings;
    std::uint32_t epoch = 0;
    WaitNode node{};
  };

  std::vector<Member> members_;
};

}  // namespace ramie::detail::hooks
