#pragma once

#include <cstddef>
#include <span>

namespace ramie::detail {

/// `/proc/self/mem`, which writes to pages that no thread can access. One thread at a time.
class OwnMemory {
 public:
  /// False if there is no descriptor to spare or the system forbids such writes.
  bool open() noexcept;
  void close() noexcept;

  /// Safe in a signal handler.
  bool write(std::byte* target, std::span<const std::byte> bytes) noexcept;

 private:
  long file_ = -1;
  /// After fork() the descriptor still stands for the parent's memory.
  long process_ = 0;
};

}  // namespace ramie::detail
