#pragma once

// Guarded stacks of one size, shared by the whole process. Address space is promised by reserve(), so that
// take() cannot fail; memory is paid for by the page touched.

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

namespace ramie::detail {

/// A stack, known by its top. Its pool knows its size.
struct Stack {
  std::byte* top = nullptr;

  /// Whether its guard is in place only between pin_guard() and unpin_guard().
  [[nodiscard]] bool has_moving_guard() const noexcept { return false; }
};

/// Around every stretch in which code runs on a stack that has_moving_guard().
inline void pin_guard(Stack /*stack*/) noexcept {}
inline void unpin_guard(Stack /*stack*/) noexcept {}

class StackPool {
 public:
  /// The pool whose stacks have at least `size` usable bytes. Pools are never destroyed.
  static StackPool& of(std::size_t size);

  /// About every 250 ms, from any runtime's monitor: gives idle memory back. True while more may follow.
  static bool trim_all() noexcept;

  /// When a runtime has shut down: unmaps whatever is neither in use nor reserved.
  static void release_all() noexcept;

  [[nodiscard]] std::size_t stack_size() const noexcept { return size_; }

  /// Promises room for `count` more stacks. False if the system refuses the address space.
  bool reserve(std::size_t count) noexcept;
  void unreserve(std::size_t count) noexcept;

  /// Fills `stacks`. The caller never holds more than it has reserved.
  void take(std::span<Stack> stacks) noexcept;
  void give(std::span<const Stack> stacks) noexcept;

 private:
  explicit StackPool(std::size_t size) : size_(size) {}

  std::size_t size_;
  std::mutex mutex_;
  std::vector<Stack> free_;
};

}  // namespace ramie::detail
