#pragma once

#include <utility>

#include <ramie/io/stream.hpp>

namespace ramie {

/// Any descriptor, such as a pipe, a terminal, an eventfd or another library's socket, with a `Stream`'s
/// reads, writes, waits and deadlines.
class PollFd : public Stream {
 public:
  using Stream::Stream;

  /// `borrow`, throwing `std::system_error`.
  explicit PollFd(int fd) : PollFd(borrow(fd).value()) {}

  /// Works on a duplicate, so `fd` stays the caller's to close, and leaves its blocking mode alone. This is
  /// the way to use standard input, which other processes share.
  static Result<PollFd> borrow(int fd);
  /// Takes `fd` over and makes it non-blocking.
  static Result<PollFd> adopt(int fd);
  /// A new pipe: the reading end, then the writing end.
  static Result<std::pair<PollFd, PollFd>> pipe();

  /// Another handle to this descriptor.
  [[nodiscard]] PollFd share() const noexcept { return PollFd(descriptor().share()); }
};

}  // namespace ramie
