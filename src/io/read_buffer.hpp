#pragma once

// Bytes that have left the kernel and that no read has returned yet.

#include <cstddef>
#include <memory>
#include <string_view>

#include <ramie/io/bytes.hpp>

namespace ramie::detail {

class ReadBuffer {
 public:
  [[nodiscard]] bool empty() const noexcept { return begin_ == end_; }
  [[nodiscard]] std::string_view bytes() const noexcept { return {storage_.get() + begin_, end_ - begin_}; }

  /// Moves the oldest bytes to `buffer` and gives how many.
  std::size_t take(Buffer buffer) noexcept;
  void drop(std::size_t count) noexcept;
  void append(Bytes data);
  void prepend(Bytes data);

  /// Room for at least `wanted` more bytes, of which commit() keeps the first `count`.
  Buffer room(std::size_t wanted);
  void commit(std::size_t count) noexcept { end_ += count; }

 private:
  std::unique_ptr<char[]> storage_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace ramie::detail
