#pragma once

// Telling a stack overflow from other faults, and saying whose it is.

#include <cstddef>
#include <cstdint>

#include <ramie/options.hpp>

#include "runtime/fiber/fiber.hpp"

namespace ramie::detail {

/// What a worker's thread runs. tools/gdb/ramie.py expects `running` to come first.
struct ThreadFibers {
  const Atomic<Fiber*>& running;
  const StackPool& default_stacks;
};

/// Lies at the top of a generator's stack, so that a step need not record which generator is running.
struct GeneratorLabel {
  /// Its place, which is the same for every kind of guard. The generator's frames start below it.
  static GeneratorLabel* on(Stack stack) noexcept {
    return reinterpret_cast<GeneratorLabel*>(stack.top + static_cast<std::size_t>(stack.guard_kind()) - 64);
  }

  static constexpr std::uint64_t in_use = 0x9e6e'7a70'5f1a'be15;

  std::uint64_t mark;
  SourceSite site;
  std::size_t stack_size;
};

struct Fault {
  std::uintptr_t address;
  std::uintptr_t stack_pointer;
};

/// Ends the process if `fault` is an overflow. `fibers` is null on a plain thread. Safe in a signal handler.
void die_if_overflow(Fault fault, const ThreadFibers* fibers) noexcept;

}  // namespace ramie::detail
