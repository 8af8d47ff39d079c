// Every read takes what Descriptor::unread holds first, and leaves there whatever it does not return.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include <ramie/io/stream.hpp>

#include "src/io/operation.hpp"
#include "src/io/transfer.hpp"

namespace ramie {

using detail::Descriptor;
using detail::Direction;
using detail::Operation;
using detail::ReadBuffer;

namespace {

constexpr std::size_t small_read = 2048;  // Copying this much costs less than a system call.
constexpr std::size_t usual_line = 512;
constexpr std::size_t small_file = 8192;

/// At least one byte from the kernel, into a buffer that is not empty.
[[gnu::always_inline]] inline Result<std::size_t> receive(Operation& operation, Buffer buffer) {
  const Descriptor& descriptor = operation.descriptor();
  Result<std::size_t> count = operation.retry([&](int) { return detail::read_once(descriptor, buffer); });
  if (!count) return count;
  if (*count == 0) return Error::eof;
  if (*count < buffer.size() && descriptor.kind() == Descriptor::Kind::tcp) operation.note_drained();
  return count;
}

Result<void> read_ahead(Operation& operation, std::size_t room) {
  ReadBuffer& unread = operation.descriptor().unread;
  const Result<std::size_t> count = receive(operation, unread.room(room));
  if (count) unread.commit(*count);
  return detail::status_of(count);
}

/// Asking for more than is needed makes the read a short one, which spares the next an EAGAIN, and brings a
/// message's body along with its header.
Result<std::size_t> fill_by_reading_ahead(Operation& operation, Buffer buffer) {
  ReadBuffer& unread = operation.descriptor().unread;
  while (unread.bytes().size() < buffer.size()) {
    const Result<void> more = read_ahead(operation, buffer.size() - unread.bytes().size() + 1);
    if (!more) return more.error();
  }
  return unread.take(buffer);
}

Result<std::size_t> fill_in_place(Operation& operation, Buffer buffer) {
  ReadBuffer& unread = operation.descriptor().unread;
  std::size_t filled = unread.empty() ? 0 : unread.take(buffer);
  Result<std::size_t> count = filled;
  try {
    while (count && filled < buffer.size()) {
      count = receive(operation, {buffer.data() + filled, buffer.size() - filled});
      filled += count.value_or(0U);
    }
  } catch (const Cancelled&) {
    unread.append({buffer.data(), filled});
    throw;
  }
  if (count) return filled;
  unread.append({buffer.data(), filled});
  return count;
}

/// Takes the `length` bytes of a line and the `ending` after them.
Result<std::string> take_line(ReadBuffer& unread, std::size_t length, std::size_t ending, std::size_t limit) {
  std::string_view text = unread.bytes().substr(0, length);
  if (ending != 0 && text.ends_with('\r')) text.remove_suffix(1);
  if (text.size() > limit) return IoError::line_too_long;
  Result<std::string> line(std::in_place, text);
  unread.drop(length + ending);
  return line;
}

/// How much more a file says that it holds. Other streams, and files under /proc, say 0.
std::size_t expected_rest(const Descriptor& descriptor) noexcept {
  if (descriptor.kind() != Descriptor::Kind::file) return 0;
  struct stat status{};
  detail::system_call(SYS_fstat, descriptor.fd(), &status);
  const long position = detail::system_call(SYS_lseek, descriptor.fd(), 0, SEEK_CUR);
  return S_ISREG(status.st_mode) && position >= 0 ? std::max(status.st_size - position, 0L) : 0;
}

}  // namespace

Result<std::size_t> Stream::read(Buffer buffer) const {
  Operation operation(descriptor(), Direction::read);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  ReadBuffer& unread = operation.descriptor().unread;
  if (!unread.empty() || buffer.size() == 0) return unread.take(buffer);
  return receive(operation, buffer);
}

Result<std::size_t> Stream::read_exact(Buffer buffer) const {
  Operation operation(descriptor(), Direction::read);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  const bool small = buffer.size() <= small_read && operation.descriptor().kind() == Descriptor::Kind::tcp;
  return small ? fill_by_reading_ahead(operation, buffer) : fill_in_place(operation, buffer);
}

Result<std::string> Stream::read_line(std::size_t limit) const {
  Operation operation(descriptor(), Direction::read);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  ReadBuffer& unread = operation.descriptor().unread;
  for (std::size_t searched = 0;;) {
    const std::string_view held = unread.bytes();
    const std::size_t newline = held.find('\n', searched);
    if (newline != std::string_view::npos) return take_line(unread, newline, 1, limit);
    searched = held.size();
    if (searched - (held.ends_with('\r') ? 1 : 0) > limit) return IoError::line_too_long;
    if (const Result<void> more = read_ahead(operation, usual_line); !more) {
      if (more.error() != Error::eof || searched == 0) return more.error();
      return take_line(unread, searched, 0, limit);
    }
  }
}

Result<std::string> Stream::read_all(std::size_t limit) const {
  Operation operation(descriptor(), Direction::read);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  ReadBuffer& unread = operation.descriptor().unread;
  Result<void> more;
  for (bool sized = false; more;) {
    // A small file is read in fewer system calls than it takes to ask for its size first.
    const bool ask = unread.bytes().size() >= small_file && !std::exchange(sized, true);
    const std::size_t expected = ask ? expected_rest(operation.descriptor()) : 0;
    if (unread.bytes().size() + expected > limit) return IoError::input_too_long;
    // The spare room is for the read that finds the end.
    more = read_ahead(operation, unread.empty() ? small_file : expected + 1);
  }
  if (more.error() != Error::eof) return more.error();
  return take_line(unread, unread.bytes().size(), 0, limit);
}

}  // namespace ramie
