#include <ramie/poll_fd.hpp>

#include <fcntl.h>

#include "src/io/descriptor.hpp"

namespace ramie {

using detail::Descriptor;
using detail::system_call;

Result<PollFd> PollFd::borrow(int fd) {
  detail::refuse_in_simulation("PollFd");
  const Result<Descriptor::Kind> kind = Descriptor::kind_of(fd);
  if (!kind) return kind.error();
  // Whoever else holds it may change its mode at any time, so it always counts as blocking.
  const long duplicate = system_call(SYS_fcntl, fd, F_DUPFD_CLOEXEC, 3);
  return detail::handle_for<PollFd>(Descriptor::open(duplicate, *kind, Descriptor::Mode::blocking));
}

Result<PollFd> PollFd::adopt(int fd) {
  detail::refuse_in_simulation("PollFd");
  return detail::handle_for<PollFd>(Descriptor::adopt(fd));
}

Result<std::pair<PollFd, PollFd>> PollFd::pipe() {
  detail::refuse_in_simulation("PollFd::pipe");
  int ends[2] = {};
  const long result = system_call(SYS_pipe2, ends, O_NONBLOCK | O_CLOEXEC);
  if (result < 0) return detail::os_error(result);
  return detail::handles_for<PollFd>(ends, Descriptor::Kind::pipe);
}

}  // namespace ramie
