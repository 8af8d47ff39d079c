#pragma once

// What tools/gdb/ramie.py needs to find the fibers, kept in the process so that it works on a library without
// debug information. The script lists these fields in this order.

#include <cstddef>

namespace ramie::detail {

struct DebuggerMap {
  /// Changes whenever the fields do.
  std::size_t version = 0;
  /// The FiberPool's `std::vector` of slabs. In each, records follow a header of the same size.
  const void* slabs = nullptr;
  std::size_t record_size = 0;
  std::size_t built_in_slab = 0;
  std::size_t resume_address_in_context = 0;
  /// The offset from a thread's `fs_base` of the pointer to its ThreadFibers.
  std::size_t thread_fibers = 0;

  // Offsets in a record.
  std::size_t phase = 0;
  std::size_t id = 0;
  std::size_t state = 0;
  std::size_t reason = 0;
  std::size_t packed = 0;
  std::size_t resume_point = 0;
  std::size_t stack_top = 0;
  std::size_t spawn_file = 0;
  std::size_t spawn_line = 0;
  std::size_t extras = 0;
  std::size_t callee = 0;
};

void publish_debugger_map(const void* slabs, std::size_t built_in_slab) noexcept;

}  // namespace ramie::detail
