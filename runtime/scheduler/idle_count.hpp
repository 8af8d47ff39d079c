#pragma once

// One word that tells whoever queues work whether to wake a worker. Both halves of the wake-up protocol:
//
//   a producer                        a worker that stops searching, to sleep or to run something
//   1. counts its work as queued      1. takes itself out of this word
//   2. reads this word                2. reads the count of queued work
//   3. wakes a searcher if needed     3. wakes a searcher, perhaps itself, if needed
//
// For the global queue all four steps are seq_cst, so one side sees the other and no wake-up is lost. A push
// to a processor's own queue has no fence: its owner runs that work anyway, and the monitor, which never
// sleeps while a processor is busy, makes up for a missed helper.

#include <cstddef>
#include <cstdint>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

class IdleCount {
 public:
  explicit IdleCount(std::uint32_t processors) noexcept : word_(processors) {}

  /// After a push to the global queue: a processor is idle, and nobody is searching.
  [[nodiscard]] bool needs_searcher() const noexcept { return only_idle(word_.load(seq_cst) & ~watch_bit); }

  /// After a push to a processor's own queue: the same, and the monitor is not watching those queues.
  [[nodiscard]] bool wants_helper() const noexcept { return only_idle(word_.load(relaxed)); }

  [[nodiscard]] bool all_idle(std::size_t processors) const noexcept {
    return (word_.load(seq_cst) & idle_mask) == processors;
  }
  [[nodiscard]] std::uint32_t idle() const noexcept { return word_.load(relaxed) & idle_mask; }
  [[nodiscard]] std::uint32_t searchers() const noexcept {
    return (word_.load(relaxed) & ~watch_bit) / searcher;
  }
  [[nodiscard]] bool watching() const noexcept { return (word_.load(relaxed) & watch_bit) != 0; }

  // Under the lock of the idle list.
  void processor_idled() noexcept { word_.fetch_add(1, seq_cst); }
  void processor_taken() noexcept { word_.fetch_sub(1, seq_cst); }

  void start_searching() noexcept { word_.fetch_add(searcher, seq_cst); }
  void stop_searching() noexcept { word_.fetch_sub(searcher, seq_cst); }

  /// False if the monitor was watching already.
  bool start_watch() noexcept { return (word_.fetch_or(watch_bit, seq_cst) & watch_bit) == 0; }
  void stop_watch() noexcept { word_.fetch_and(~watch_bit, seq_cst); }

 private:
  static constexpr std::uint32_t idle_mask = 0xffff;
  static constexpr std::uint32_t searcher = 1U << 16;
  static constexpr std::uint32_t watch_bit = 1U << 31;

  static bool only_idle(std::uint32_t word) noexcept { return word - 1 < idle_mask; }

  Atomic<std::uint32_t> word_;
};

}  // namespace ramie::detail
