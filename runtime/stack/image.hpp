#pragma once

// The live part of a packed stack. Most words on a stack are small, or point near the stack, the code or the
// fiber's record, so each is kept as its difference from one of those, in about three bytes.

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/stack/own_memory.hpp"

namespace ramie::detail {

class Image {
 public:
  /// Null if there is no memory. `live` is whole words that nobody can write; `record` is any heap address.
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
