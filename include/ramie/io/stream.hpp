#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>

#include <ramie/detail/asio_face.hpp>
#include <ramie/io/bytes.hpp>
#include <ramie/io/io_handle.hpp>

namespace ramie {

/// A stream of bytes: a connection, a pipe or a file. Reads take turns, and so do writes. In a cancelled
/// fiber each of them throws `Cancelled`. A read that fails, times out or is cancelled loses no bytes: the
/// next one gets them.
class Stream : public IoHandle, public detail::AsioFace<Stream> {
 public:
  static constexpr std::size_t default_line_limit = std::size_t{1} << 20;
  static constexpr std::size_t default_input_limit = std::size_t{1} << 30;

  using IoHandle::IoHandle;

  /// Waits for at least one byte and gives how many it read. The end of the stream is `Error::eof`.
  Result<std::size_t> read(Buffer buffer) const;
  Result<std::size_t> read(void* data, std::size_t size) const { return read({data, size}); }

  /// Fills `buffer` and gives its size, or `Error::eof` if the stream ends first. On TCP it may read ahead.
  Result<std::size_t> read_exact(Buffer buffer) const;
  Result<std::size_t> read_exact(void* data, std::size_t size) const { return read_exact({data, size}); }

  /// The next line without its "\n" or "\r\n"; the last line needs neither. Gives `IoError::line_too_long`
  /// for one of more than `limit` bytes. It reads ahead, and the other reads get what it left.
  Result<std::string> read_line(std::size_t limit = default_line_limit) const;

  /// Everything up to the end of the stream, or `IoError::input_too_long` past `limit` bytes.
  Result<std::string> read_all(std::size_t limit = default_input_limit) const;

  /// Writes all of `data`, never interleaved with another write, and gives its size.
  Result<std::size_t> write(Bytes data) const { return write(std::span<const Bytes>(&data, 1)); }
  Result<std::size_t> write(const void* data, std::size_t size) const { return write(Bytes(data, size)); }

  /// One write of several parts, without joining them first: `write({header, body})`.
  Result<std::size_t> write(std::span<const Bytes> parts) const;
  Result<std::size_t> write(std::initializer_list<Bytes> parts) const {
    return write(std::span<const Bytes>(parts.begin(), parts.size()));
  }

  /// How much of the latest write went out, whether it succeeded, failed or was cancelled.
  [[nodiscard]] std::size_t bytes_written() const noexcept;

  /// Writes everything up to the end of this stream to `destination`, and gives how much that was. Bulk
  /// data between TCP connections is spliced, through a pipe that the call holds until it returns.
  /// If it fails or is cancelled, the next read or copy starts at the first byte that was not written,
  /// unless another has begun meanwhile.
  Result<std::size_t> copy_to(const Stream& destination) const;
};

}  // namespace ramie
