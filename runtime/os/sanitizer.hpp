#pragma once

// What the sanitizers are told about stack switches. They are found at run time, so one build of the library
// serves programs with and without them.

#include <cstddef>

namespace ramie::detail::sanitizer {

/// Whether any of the calls below does anything.
bool active() noexcept;

/// Threads that a sanitizer keeps for itself.
std::size_t own_threads() noexcept;

/// One flow of control: a fiber, a generator, or a thread on its own stack, which needs no open().
struct Flow {
  const void* bottom = nullptr;
  std::size_t size = 0;
  void* fake_stack = nullptr;
  void* tsan_fiber = nullptr;
};

void open(Flow& flow, std::byte* top, std::size_t size) noexcept;
/// From another flow, once this one has ended.
void close(Flow& flow) noexcept;

/// Just before a jump. `from` is null if it is ending.
void leave(Flow* from, Flow& to) noexcept;
/// Just after a jump. `from` is null if it has ended.
void arrive(Flow& self, Flow* from) noexcept;

/// An ordering that ThreadSanitizer cannot see for itself.
void happens_before(void* address) noexcept;
void happens_after(void* address) noexcept;

}  // namespace ramie::detail::sanitizer
