// A copy goes through a buffer. Between TCP connections that turn out to carry bulk it goes through a pipe
// instead, so that the bytes stay in the kernel; a quiet connection never costs the pipe's two descriptors.

#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <string>

#include <ramie/io/stream.hpp>

#include "src/io/operation.hpp"
#include "src/io/position.hpp"
#include "src/io/transfer.hpp"

namespace ramie {

using detail::Descriptor;
using detail::DescriptorRef;
using detail::Direction;
using detail::Operation;
using detail::system_call;

namespace {

constexpr std::size_t buffer_size = 65'536;
constexpr std::size_t bulk_read = 16'384;  // Copying less costs no more than splicing it.
constexpr std::size_t pipe_size = 1'048'576;

/// Empty between one chunk and the next.
class Pipe {
 public:
  Pipe() = default;
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() { close(); }

  /// Stays closed if the process is short of descriptors, or the user of room for pipes.
  void open() noexcept {
    if (system_call(SYS_pipe2, ends_, O_NONBLOCK | O_CLOEXEC) < 0) return;
    if (system_call(SYS_fcntl, ends_[0], F_SETPIPE_SZ, pipe_size) < 0) close();
  }

  [[nodiscard]] bool is_open() const noexcept { return ends_[0] >= 0; }
  [[nodiscard]] int outlet() const noexcept { return ends_[0]; }
  [[nodiscard]] int inlet() const noexcept { return ends_[1]; }

  /// Takes out the `size` bytes that it holds.
  std::string drain(std::size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(std::max(system_call(SYS_read, outlet(), bytes.data(), size), 0L));
    return bytes;
  }

 private:
  void close() noexcept {
    if (!is_open()) return;
    for (int& end : ends_) system_call(SYS_close, std::exchange(end, -1));
  }

  int ends_[2] = {-1, -1};
};

class Copy {
 public:
  Copy(DescriptorRef source, DescriptorRef sink)
      : source_(std::move(source)),
        sink_(std::move(sink)),
        reader_(source_.share()),
        may_open_pipe_(source_->kind() == Descriptor::Kind::tcp && sink_->kind() == Descriptor::Kind::tcp) {}

  Result<std::size_t> run() {
    for (std::size_t total = 0;;) {
      read_ = source_->reads_begun() + 1;
      Result<std::size_t> count = pipe_.is_open() ? splice_in() : reader_.read(buffer());
      if (!count && count.error() == Error::eof) return total;
      if (count) count = write_out(*count);
      if (!count) return count;
      total += *count;
      if (*count >= bulk_read && std::exchange(may_open_pipe_, false)) pipe_.open();
    }
  }

 private:
  [[nodiscard]] Buffer buffer() const noexcept { return {storage_.get(), buffer_size}; }

  /// The next chunk, to the pipe or else to the buffer.
  Result<std::size_t> splice_in() {
    chunk_in_pipe_ = false;
    Operation operation(source_, Direction::read);
    if (const Result<void> begun = operation.begin(); !begun) return begun.error();
    if (!source_->unread.empty()) return source_->unread.take(buffer());
    const Result<std::size_t> count = operation.retry([&](int fd) {
      const long result = detail::splice_to_pipe(fd, pipe_.inlet(), pipe_size);
      chunk_in_pipe_ = result > 0;
      // A splice stops for good at an urgent byte, so only a read can tell that there is nothing more.
      return result == 0 || result == -EAGAIN ? detail::read_once(*source_, buffer()) : result;
    });
    return count && *count == 0 ? Error::eof : count;
  }

  /// The chunk, as one write. What does not go out goes back to the source.
  Result<std::size_t> write_out(std::size_t size) {
    Operation operation(sink_, Direction::write);
    std::size_t sent = 0;
    Result<void> status;
    try {
      status = send(operation, size, sent);
    } catch (const Cancelled&) {
      end_write(size, sent);
      throw;
    }
    end_write(size, sent);
    if (!status) return status.error();
    return size;
  }

  Result<void> send(Operation& operation, std::size_t size, std::size_t& sent) {
    if (const Result<void> begun = operation.begin(); !begun) return begun;
    detail::undo_read_ahead(*sink_);
    while (sent < size) {
      const Result<std::size_t> count = operation.retry([&](int fd) {
        if (chunk_in_pipe_) return detail::splice_to_socket(pipe_.outlet(), fd, size - sent);
        iovec rest{storage_.get() + sent, size - sent};
        return detail::write_once(*sink_, {&rest, 1});
      });
      if (!count) return count.error();
      if (*count == 0) return detail::os_error(-EIO);
      sent += *count;
    }
    return {};
  }

  void end_write(std::size_t size, std::size_t sent) {
    sink_->written.store(sent, detail::relaxed);
    const std::size_t left = size - sent;
    if (left == 0) return;
    source_->put_back(chunk_in_pipe_ ? pipe_.drain(left) : std::string(storage_.get() + sent, left), read_);
  }

  const DescriptorRef source_;
  const DescriptorRef sink_;
  const Stream reader_;
  // The three above, so that destroying the program's last handle still closes a descriptor.
  const detail::WeakOwners weak_source_{*source_, 2};
  const detail::WeakOwners weak_sink_{*sink_, 1};
  const std::unique_ptr<char[]> storage_ = std::make_unique_for_overwrite<char[]>(buffer_size);
  Pipe pipe_;
  /// Which of the source's reads gave the chunk.
  std::uint32_t read_ = 0;
  bool may_open_pipe_;
  bool chunk_in_pipe_ = false;
};

}  // namespace

Result<std::size_t> Stream::copy_to(const Stream& destination) const {
  // Handles of its own, since the caller's may move between one call and the next.
  return Copy(descriptor().share(), destination.descriptor().share()).run();
}

}  // namespace ramie
