#pragma once

// Every fiber record in the process, in slabs. The slabs double as the registry of fibers, so that a spawn
// registers nothing. The pool outlives each runtime, as a Task may.

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/futex.hpp"

namespace ramie::detail {

class FiberPool {
 public:
  static FiberPool& instance();

  /// Fills as much of `records` as there is memory for, and gives the count.
  std::size_t take(std::span<Fiber*> records) noexcept;
  void give(std::span<Fiber* const> records) noexcept;

  /// Unmaps the slabs that have been empty since the last call. True while more may follow.
  bool trim() noexcept;
  /// Unmaps every empty slab.
  void release_all() noexcept;

  /// Calls `visit` for each live fiber of `scheduler` until it gives false, and says whether it never did.
  /// The fibers may run and end meanwhile, but their records stay mapped and in that runtime.
  bool for_each_live(const Scheduler& scheduler, auto visit) {
    const std::lock_guard guard(lock_);
    for (Slab* slab : slabs_) {
      for (Fiber& fiber : slab->records()) {
        if (fiber.is_live_in(scheduler) && !visit(fiber)) return false;
      }
    }
    return true;
  }

 private:
  /// A header, and then the records.
  struct alignas(sizeof(Fiber)) Slab {
    static constexpr std::size_t bytes = std::size_t{2} << 20;  // One huge page.
    static constexpr std::size_t capacity = bytes / sizeof(Fiber) - 1;

    static Slab& of(Fiber& fiber) noexcept;
    std::span<Fiber> records() noexcept { return {reinterpret_cast<Fiber*>(this + 1), built}; }

    Fiber* free = nullptr;
    std::size_t built = 0;
    std::size_t taken = 0;
    bool idle = false;
  };

  bool add_slab() noexcept;
  void unmap_if(bool (*condition)(const Slab&)) noexcept;

  ThreadLock lock_;
  std::vector<Slab*> slabs_;
  /// Those with room.
  std::vector<Slab*> open_;
};

}  // namespace ramie::detail
