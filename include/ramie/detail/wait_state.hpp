#pragma once

// The word that decides a wait. Each open() is answered by exactly one successful claim: a waker's, the
// deadline's or a canceller's.

#include <cstdint>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

enum class WaitStatus : std::uint8_t { woken, timed_out, cancelled };

/// The position of a cancellation scope in its fiber's nest. The fiber itself is at depth 0.
using ScopeDepth = std::uint32_t;

class WaitState {
 public:
  /// As the `reach` of a wait: no scope can cancel it.
  static constexpr ScopeDepth uncancellable = (1U << 24) - 1;

  /// Waiter only. Starts a wait that scopes at depth `reach` or deeper may cancel.
  void open(ScopeDepth reach) noexcept {
    // A canceller raises its flag and then reads this word; the waiter writes it and then reads the flags.
    word_.exchange(waiting | reach << reach_shift, seq_cst);
  }

  /// open(0) with no fence, for a waiter that follows it with a light barrier and whose only canceller makes
  /// a heavy one.
  void open_lightly() noexcept { word_.store(waiting, release); }  // Publishes the wait to try_freeze().

  /// Anyone. True for the one caller that ends the wait.
  bool claim(WaitStatus status) noexcept { return claim_within(uncancellable, status); }

  /// Anyone, after raising the flag of the scope at `depth`.
  bool claim_for_scope(ScopeDepth depth) noexcept { return claim_within(depth, WaitStatus::cancelled); }

  /// Waiter only, once the wait is over.
  [[nodiscard]] WaitStatus status() const noexcept {
    return static_cast<WaitStatus>(word_.load(acquire) & status_mask);
  }

  [[nodiscard]] bool is_open() const noexcept { return (word_.load(acquire) & waiting) != 0; }

  /// Anyone. Marks an open wait, and says whether this same wait had been marked before.
  bool mark_seen() noexcept {
    std::uint32_t word = word_.load(relaxed);
    if ((word & (waiting | seen)) == waiting && word_.compare_exchange_strong(word, word | seen, seq_cst))
      return false;
    return (word & seen) != 0;
  }

  /// Anyone. Holds every claim off until thaw(), so that the waiter's stack can be read or moved.
  bool try_freeze() noexcept {
    std::uint32_t word = word_.load(relaxed);
    return (word & (waiting | frozen)) == waiting &&
           word_.compare_exchange_strong(word, word | frozen, seq_cst);
  }
  void thaw() noexcept { word_.fetch_and(~frozen, seq_cst); }

 private:
  static constexpr std::uint32_t status_mask = 3;
  static constexpr std::uint32_t waiting = 4;
  static constexpr std::uint32_t frozen = 8;
  static constexpr std::uint32_t seen = 16;
  static constexpr int reach_shift = 8;

  bool claim_within(ScopeDepth depth, WaitStatus status) noexcept {
    for (Backoff backoff;; backoff.pause()) {
      std::uint32_t word = word_.load(seq_cst);  // Pairs with open().
      if ((word & waiting) == 0 || word >> reach_shift > depth) return false;
      word &= ~frozen;
      if (word_.compare_exchange_strong(word, static_cast<std::uint32_t>(status), seq_cst)) [[likely]] {
        return true;
      }
    }
  }

  Atomic<std::uint32_t> word_{0};
};

}  // namespace ramie::detail
