#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <ramie/io/stream.hpp>

namespace ramie {

/// An open file. A call is made on the fiber's own thread, and if it proves slow the other fibers move to
/// another. Opening, reading and writing throw `Cancelled` in a cancelled fiber, but neither that nor a
/// deadline interrupts the disk.
class File : public Stream {
 public:
  enum class From : std::uint8_t { start, current, end };

  using Stream::Stream;

  /// Opens a file for reading.
  static Result<File> open(const Path& path);
  /// Makes or empties a file, for reading and writing.
  static Result<File> create(const Path& path);
  /// Makes or keeps a file, for writing at its end.
  static Result<File> append(const Path& path);
  /// Takes the flags and permissions of `open(2)`, and adds `O_CLOEXEC`.
  static Result<File> open(const Path& path, int flags, unsigned permissions = 0666);

  /// Reads at `offset` without moving the position; `Error::eof` at or past the end. Calls may overlap.
  Result<std::size_t> read_at(Buffer buffer, std::uint64_t offset) const;
  /// Writes all of `data` at `offset` without moving the position. Calls may overlap.
  Result<std::size_t> write_at(Bytes data, std::uint64_t offset) const;

  /// Moves the position of `read` and `write`, and gives it. It obeys the read deadline.
  Result<std::uint64_t> seek(std::int64_t offset, From from = From::start) const;

  Result<std::uint64_t> size() const noexcept;
  Result<void> truncate(std::uint64_t size) const noexcept;
  /// Waits until the data is on the disk. Not a cancellation point.
  Result<void> sync() const;

  /// Another handle to this file, with the same position.
  [[nodiscard]] File share() const noexcept { return File(descriptor().share()); }
};

/// A whole file, or `IoError::input_too_long` past `limit` bytes. Throws `Cancelled`.
Result<std::string> read_file(const Path& path, std::size_t limit = Stream::default_input_limit);

/// Makes or empties a file and writes `data` to it. Throws `Cancelled` only before it touches the file.
Result<void> write_file(const Path& path, Bytes data);

}  // namespace ramie
