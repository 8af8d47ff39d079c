#pragma once

// Keeps 10,000 CPU-bound fibers from becoming 10,000 threads. A hog is a fiber that overran its slice and
// kept its thread. While there are as many hogs as the limit allows, fresh fibers that run the same function
// as a hog are held back; any other fiber starts as usual. The limit starts at the number of processors, and
// rises, ever more slowly, only while no held fiber takes the place of a hog that has finished.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/futex.hpp"

namespace ramie::detail {

class Throttle {
 public:
  explicit Throttle(std::size_t processors) noexcept : least_limit_(processors), limit_(processors) {}

  /// Whether hold_back() has to be asked before a fiber starts.
  [[nodiscard]] bool engaged() const noexcept { return engaged_.load(relaxed); }

  /// Takes a fresh fiber if it must wait.
  bool hold_back(Fiber& fiber) noexcept;

  /// Whether admit() would give a fiber.
  [[nodiscard]] bool can_admit() const noexcept { return can_admit_.load(seq_cst); }
  [[nodiscard]] bool holds_fibers() const noexcept { return holds_fibers_.load(relaxed); }

  /// The fiber held longest, if there is room for it. It counts as a hog from now on.
  Fiber* admit() noexcept;

  void add_hog(FiberCell::Body body) noexcept;
  void remove_hog(FiberCell::Body body) noexcept;
  [[nodiscard]] std::size_t hogs() const noexcept { return hog_count_.load(relaxed); }

  /// The monitor only. Raises the limit if fibers have been held for long enough.
  void relax(TimePoint now) noexcept;

  /// How much longer to wait before adding a thread to `hogs` that are there already.
  static Duration reluctance(std::size_t hogs) noexcept { return 40us * static_cast<long>(hogs * hogs); }

 private:
  void publish() noexcept;

  Atomic<bool> engaged_{false};
  Atomic<bool> can_admit_{false};
  Atomic<bool> holds_fibers_{false};
  Atomic<std::size_t> hog_count_{0};

  alignas(64) ThreadLock lock_;
  const std::size_t least_limit_;
  std::size_t limit_;
  std::vector<FiberCell::Body> hogs_;
  FiberList held_;
  /// A hog that finishes is not progress yet: started fibers may overrun and take its place for ever.
  enum class Progress : std::uint8_t { none, hog_finished, hog_replaced };
  Progress progress_ = Progress::none;
  TimePoint raise_at_ = no_deadline;
};

}  // namespace ramie::detail
