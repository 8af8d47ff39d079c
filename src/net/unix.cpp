#include <ramie/net/unix.hpp>

#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstddef>
#include <filesystem>

#include <ramie/cancel.hpp>
#include <ramie/sleep.hpp>

#include "runtime/os/thread.hpp"
#include "src/net/socket.hpp"

namespace ramie::net {

using detail::DescriptorRef;
using detail::system_call;

namespace {

struct UnixAddress {
  sockaddr_un name{.sun_family = AF_UNIX};
  std::size_t size = 0;

  [[nodiscard]] bool is_file() const noexcept { return name.sun_path[0] != '\0'; }
};

Result<UnixAddress> parse_path(const std::string& path) noexcept {
  UnixAddress address;
  if (path.empty() || path.find('\0') != std::string::npos) return detail::os_error(-EINVAL);
  if (path.size() >= sizeof address.name.sun_path) return detail::os_error(-ENAMETOOLONG);
  address.size = offsetof(sockaddr_un, sun_path) + path.copy(address.name.sun_path, path.size());
  if (path.front() == '@') address.name.sun_path[0] = '\0';
  return address;
}

/// A path that means the same after a chdir, if the working directory has a name.
std::string anchored(const std::string& path) {
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(path, error);
  return error ? path : whole.string();
}

/// Removes a listener's file, unless its path has come to mean another or this is a forked child.
class SocketFile final : public detail::Attachment {
 public:
  explicit SocketFile(std::string path) noexcept : path_(std::move(path)), identity_(identity()) {}
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  ~SocketFile() override {
    if (detail::fork_generation() == generation_ && identity() == identity_)
      system_call(SYS_unlink, path_.c_str());
  }

 private:
  [[nodiscard]] std::pair<dev_t, ino_t> identity() const noexcept {
    struct stat status{};
    system_call(SYS_lstat, path_.c_str(), &status);
    return {status.st_dev, status.st_ino};
  }

  std::string path_;
  std::pair<dev_t, ino_t> identity_;
  unsigned generation_ = detail::fork_generation();
};

}  // namespace

Result<UnixStream> UnixStream::connect(const Path& path) {
  using namespace std::chrono_literals;
  detail::refuse_in_simulation("net::UnixStream::connect");
  throw_if_cancelled();
  const Result<UnixAddress> address = parse_path(path.string());
  if (!address) return address.error();
  Result<DescriptorRef> socket = detail::open_socket(AF_UNIX, SOCK_STREAM);
  if (!socket) return socket.error();
  // No event says when a full backlog has room again.
  for (auto pause = 1ms;; pause = std::min(2 * pause, 50ms)) {
    const long result = system_call(SYS_connect, (*socket)->fd(), &address->name, address->size);
    if (result == 0) return UnixStream(std::move(*socket));
    if (result != -EAGAIN) return detail::os_error(result);
    sleep_for(pause);
  }
}

Result<std::pair<UnixStream, UnixStream>> UnixStream::pair() {
  detail::refuse_in_simulation("net::UnixStream::pair");
  int ends[2] = {};
  const long result =
      system_call(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends);
  if (result < 0) return detail::os_error(result);
  return detail::handles_for<UnixStream>(ends, detail::Descriptor::Kind::socket);
}

Result<UnixListener> UnixListener::listen(const Path& path) {
  detail::refuse_in_simulation("net::UnixListener::listen");
  const Result<UnixAddress> address = parse_path(path.string());
  if (!address) return address.error();
  Result<DescriptorRef> socket = detail::open_socket(AF_UNIX, SOCK_STREAM);
  if (!socket) return socket.error();
  Result<std::size_t> status = detail::Use(*socket).call(SYS_bind, &address->name, address->size);
  if (status && address->is_file())
    (*socket)->cleanup = std::make_unique<SocketFile>(anchored(path.string()));
  if (status) status = detail::Use(*socket).call(SYS_listen, INT_MAX);
  if (!status) return status.error();
  return UnixListener(std::move(*socket));
}

Result<UnixStream> UnixListener::accept() const {
  return detail::handle_for<UnixStream>(detail::accept_socket(descriptor(), nullptr));
}

}  // namespace ramie::net
