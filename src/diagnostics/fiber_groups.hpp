#pragma once

// The first half of a dump: the fibers are looked at, and like ones grouped, before any text is made.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/fiber/unwind.hpp"

namespace ramie::detail {

/// What the fibers of a group have in common.
struct FiberLook {
  enum class State : std::uint8_t { running, runnable, not_started, waiting, packed };

  auto operator<=>(const FiberLook&) const = default;

  State state = State::running;
  /// The text of a WaitReason, if the fibers wait.
  const char* wait = nullptr;
  const char* spawn_file = nullptr;
  std::uint32_t spawn_line = 0;
  Backtrace backtrace;
};

struct FiberGroup {
  struct Member {
    std::uint64_t id;
    /// Quoted, or empty.
    std::string name;
  };
  static constexpr std::size_t most_named = 8;

  FiberLook look;
  std::size_t size = 0;
  /// Those with the lowest ids, in order.
  std::vector<Member> members;
};

/// The groups of each runtime, the smallest first. It holds each waiting fiber still while it reads its
/// stack, and stops no other.
std::vector<std::vector<FiberGroup>> group_all_fibers();

}  // namespace ramie::detail
