#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace ramie {

/// How a runtime is sized. A bad value makes the runtime throw `std::invalid_argument`, naming it.
struct Options {
  /// How many fibers run at once, 1 to 4,096. The default is `RAMIE_PROCS`, or else the CPUs in the affinity
  /// mask, capped by the cgroup's quota.
  std::optional<std::int64_t> procs{};
  /// Bytes of stack for each fiber, 16 KiB to 1 GiB. The default is `RAMIE_STACK_SIZE`, or else 256 KiB.
  std::optional<std::int64_t> stack_size{};
  /// How many fibers may be alive at once.
  std::int64_t max_fibers = std::int64_t{16} << 20;
  /// How many worker threads may exist, counting those that blocked or overrunning fibers hold.
  std::int64_t max_threads = 10'000;
};

/// What sets one fiber apart.
struct FiberOptions {
  /// Shown in dumps, traces and fatal messages.
  std::string name{};
  /// Bytes of stack, 16 KiB to 1 GiB; 0 takes the runtime's.
  std::size_t stack_size = 0;
  /// Gives the stack's pages back while the fiber stays parked.
  bool compact = false;
};

/// Where a call was written. A defaulted parameter of this type takes the caller's position.
struct SourceSite {
  const char* file = "";
  std::uint32_t line = 0;

  static constexpr SourceSite here(const char* file = __builtin_FILE(),
                                   std::uint32_t line = __builtin_LINE()) noexcept {
    return {file, line};
  }
};

}  // namespace ramie
