#pragma once

// Backtraces of stacks that are not running. Code has no frame pointers, so it takes the C++ unwinder.

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "runtime/fiber/context.hpp"

namespace ramie::detail {

/// Return addresses, innermost first.
using Backtrace = std::vector<std::uintptr_t>;

/// Where a Context keeps the address to resume at. Below it lie rbp, rbx, and r15 down to r12; above it, the
/// red zone that jump() stepped over.
std::size_t resume_address_offset() noexcept;
inline constexpr std::size_t red_zone = 128;

/// The unwinder takes microseconds a frame, and most stacks are made of the same few frames. So this
/// remembers how large each frame was, and asks the unwinder only about stacks that have a new one.
class StackWalker {
 public:
  /// Deeper stacks lose their outer frames.
  static constexpr std::size_t most_frames = 100;

  /// `context` was left by jump() and stays suspended; its stack ends at `end`. The result lasts until the
  /// next call.
  const Backtrace& walk(Context context, const std::byte* end);

  const Backtrace& walk_own_stack();

 private:
  bool walk_known_frames(std::uintptr_t address, const std::byte* pointer, const std::byte* end);
  void learn();

  Backtrace addresses_;
  /// The stack pointer in each frame of the last unwinding.
  std::vector<std::uintptr_t> pointers_;
  /// By an address in its function: the size of a frame, `outermost` or `varies`.
  std::unordered_map<std::uintptr_t, std::size_t> frame_sizes_;
};

}  // namespace ramie::detail
