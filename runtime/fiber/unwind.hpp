#pragma once

// Backtraces of stacks that are not running. Code has no frame pointers, so it takes the C++ unwinder.

#include <unwind.h>

#include <array>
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

/// The unwinder takes microseconds a frame, and most stacks are made of the same few frames. So this
/// remembers how large each frame was, and asks the unwinder only about stacks that have a new one.
class StackWalker {
 public:
  /// Deeper stacks lose their outer frames.
  static constexpr std::size_t most_frames = 100;

  // Each walk covers one fiber's frames. Its result lasts until the next.

  /// `context` was left by jump() and stays suspended.
  const Backtrace& walk(Context context);
  const Backtrace& walk_own_stack();

  /// Whether the last walk was of a task that its joiner runs as a call, and the walk of that joiner.
  [[nodiscard]] bool has_joiner() const noexcept { return joiner_frame_ != nullptr; }
  const Backtrace& walk_joiner();

 private:
  /// r12 to r15, rbx, rbp, rip and rsp.
  using Registers = std::array<std::uintptr_t, 8>;

  const Backtrace& walk_from(const Registers& registers);
  bool walk_known_frames(std::uintptr_t address, std::uintptr_t pointer);
  void start_over() noexcept;
  bool add_frame(_Unwind_Context* frame);
  static _Unwind_Reason_Code visit(_Unwind_Context* frame, void* self);
  void learn();

  Backtrace addresses_;
  /// The stack pointer in each frame that the unwinder has shown.
  std::vector<std::uintptr_t> pointers_;
  bool past_unwinders_caller_ = false;
  const std::uintptr_t* joiner_frame_ = nullptr;
  /// By an address in its function: the size of a frame, or why it has none.
  std::unordered_map<std::uintptr_t, std::size_t> frame_sizes_;
};

}  // namespace ramie::detail
