#include <ramie/file.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <ramie/blocking.hpp>

#include "src/io/operation.hpp"
#include "src/io/position.hpp"

namespace ramie {

using detail::Direction;
using detail::system_call;
using detail::Use;

Result<File> File::open(const Path& path) { return open(path, O_RDONLY); }

Result<File> File::create(const Path& path) { return open(path, O_RDWR | O_CREAT | O_TRUNC); }

Result<File> File::append(const Path& path) { return open(path, O_WRONLY | O_CREAT | O_APPEND); }

Result<File> File::open(const Path& path, int flags, unsigned permissions) {
  detail::refuse_in_simulation("File::open");
  throw_if_cancelled();
  if (path.string().find('\0') != std::string::npos) return detail::os_error(-EINVAL);
  long fd = -EINTR;
  while (fd == -EINTR) {
    fd = system_call(SYS_openat, AT_FDCWD, path.string().c_str(), flags | O_CLOEXEC | O_NOCTTY, permissions);
  }
  if (fd < 0) return detail::os_error(fd);
  // A named pipe or a terminal is waited on like a socket.
  return detail::handle_for<File>(detail::Descriptor::adopt(static_cast<int>(fd)));
}

Result<std::size_t> File::read_at(Buffer buffer, std::uint64_t offset) const {
  throw_if_cancelled();
  if (descriptor()->timed_out(Direction::read)) return Error::timed_out;
  const Result<std::size_t> count =
      Use(descriptor()).call_with(buffer, SYS_pread64, buffer.data(), buffer.size(), offset);
  if (count && *count == 0 && buffer.size() != 0) return Error::eof;
  return count;
}

Result<std::size_t> File::write_at(Bytes data, std::uint64_t offset) const {
  throw_if_cancelled();
  const Use file(descriptor());
  for (std::size_t done = 0; done < data.size();) {
    if (file.descriptor().timed_out(Direction::write)) return Error::timed_out;
    const Result<std::size_t> count =
        file.call_with(data, SYS_pwrite64, data.data() + done, data.size() - done, offset + done);
    if (!count) return count;
    file.descriptor().note_changed();
    if (*count == 0) return detail::os_error(-EIO);
    done += *count;
  }
  return data.size();
}

Result<std::uint64_t> File::seek(std::int64_t offset, From from) const {
  detail::Operation operation(descriptor(), Direction::read);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  detail::undo_read_ahead(operation.descriptor());
  const int whence = from == From::start ? SEEK_SET : from == From::current ? SEEK_CUR : SEEK_END;
  return operation.retry([&](int fd) { return system_call(SYS_lseek, fd, offset, whence); });
}

Result<std::uint64_t> File::size() const noexcept {
  struct stat status{};
  if (const auto result = Use(descriptor()).call(SYS_fstat, &status); !result) return result.error();
  return static_cast<std::uint64_t>(status.st_size);
}

Result<void> File::truncate(std::uint64_t size) const noexcept {
  const Use file(descriptor());
  const Result<std::size_t> result = file.call(SYS_ftruncate, size);
  if (result) file.descriptor().note_changed();
  return detail::status_of(result);
}

Result<void> File::sync() const {
  const Use file(descriptor());
  return detail::status_of(blocking([&] { return file.call(SYS_fsync); }));
}

Result<std::string> read_file(const Path& path, std::size_t limit) {
  const Result<File> file = File::open(path);
  if (!file) return file.error();
  return file->read_all(limit);
}

Result<void> write_file(const Path& path, Bytes data) {
  const Result<File> file = File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file) return file.error();
  const Shield shield;  // The old contents are gone, so the new ones have to follow.
  if (const Result<std::size_t> count = file->write(data); !count) return count.error();
  return file->close();
}

}  // namespace ramie
