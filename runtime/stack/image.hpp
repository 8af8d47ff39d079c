#pragma once

// The live part of a packed stack. Fibers that wait at the same depth mostly hold the same words, and the
// rest are small or point near the stack or the fiber's record. Each word is kept as its difference from the
// nearest of those, which takes about one byte.

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/stack/own_memory.hpp"

namespace ramie::detail {

class Image {
 public:
  /// Null if there is no memory. `live` is whole words that nobody can write; `record` is the fiber's.
  static Image* of(std::span<const std::byte> live, const void* record) noexcept;

  [[nodiscard]] std::size_t live_size() const noexcept { return words_ * sizeof(std::uint64_t); }

  /// Writes the words back below `top`. Safe in a signal handler; one thread at a time.
  bool restore(std::byte* top, const void* record, OwnMemory& memory) const noexcept;

  /// Ends the image's life. Safe in a signal handler, because only free_discarded() calls the allocator.
  void discard() noexcept;
  static void free_discarded() noexcept;

 private:
  explicit Image(std::size_t words) noexcept : words_(static_cast<std::uint32_t>(words)) {}

  /// It is followed by four bits for each word, and then by the differences.
  std::uint32_t words_;
};

}  // namespace ramie::detail
