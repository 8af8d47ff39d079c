#pragma once

// One read, write, accept or connect. Every wait for a descriptor goes through retry(), which is where
// cancellation, deadlines, closing and fairness take effect: always before a system call, never after one
// that succeeded.

#include <algorithm>
#include <concepts>
#include <cstdint>

#include <ramie/cancel.hpp>

#include "src/io/descriptor.hpp"

namespace ramie::detail {

class Operation {
 public:
  Operation(const DescriptorRef& descriptor, Direction direction) noexcept
      : descriptor_(*descriptor),
        turn_(descriptor_.turn(direction)),
        direction_(direction),
        has_turn_(descriptor_.enter(&turn_)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  ~Operation() { descriptor_.leave(has_turn_ ? &turn_ : nullptr); }

  [[nodiscard]] Descriptor& descriptor() const noexcept { return descriptor_; }

  /// Waits for the turn. It comes first, and nothing follows if it fails.
  Result<void> begin() {
    if (simulation_count.load(relaxed) != 0) [[unlikely]]
      refuse_in_simulation("IO on a descriptor");
    throw_if_cancelled();
    if (!has_turn_) [[unlikely]] {
      if (const Result<void> waited = wait_for_turn(); !waited) return waited;
    }
    if (descriptor_.unread_outdated_.load(relaxed)) [[unlikely]] {
      if (&turn_ == &descriptor_.turn(Direction::read) && !descriptor_.closed()) descriptor_.update_unread();
    }
    // A read that has bytes in hand may never come to retry().
    if (direction_ == Direction::read && !descriptor_.unread.empty()) return may_go_on();
    return descriptor_.closed() ? Error::closed : Result<void>();
  }

  /// Makes a system call, given the descriptor's number, until it gives something other than EAGAIN.
  Result<std::size_t> retry(std::invocable<int> auto call) {
    for (bool faulted = false;;) {
      share_processor();
      epoch_ = descriptor_.pollable_.epoch(direction_);
      if (const Result<void> allowed = may_go_on(); !allowed) return allowed.error();
      if (direction_ == Direction::write) publish_through_kernel();
      const long result = still_drained() ? -EAGAIN : call(descriptor_.fd());
      if (result == -EAGAIN) {
        if (const Result<void> waited = wait_for_event(); !waited) return waited.error();
      } else if (result == -EFAULT && !faulted) {
        faulted = true;  // The buffer may have been packed just after touch_for_kernel().
      } else if (result != -EINTR) {
        if (direction_ == Direction::read) observe_through_kernel();
        if (direction_ == Direction::write && result >= bytes_per_call) [[unlikely]]
          lengthen_streak(result / bytes_per_call);
        return count_of(result);
      }
    }
  }

  /// Says that the last call emptied the kernel's buffer, so that the next one can wait before it asks.
  void note_drained() noexcept {
    turn_.drained = true;
    turn_.drained_epoch = epoch_;
  }

 private:
  // At a few microseconds a call, a connection that is always ready holds a processor for about 100 us.
  static constexpr std::uint32_t longest_streak = 32;
  // A large write counts as several calls. A reader in this process then gets to the bytes while they are
  // still in the cache, and the kernel has no backlog to pace.
  static constexpr long bytes_per_call = 8192;

  void share_processor() {
    const std::uint32_t streak = descriptor_.streak_.load(relaxed) + 1;
    descriptor_.streak_.store(streak % longest_streak, relaxed);
    if (streak == longest_streak) [[unlikely]]
      give_way();
  }

  void lengthen_streak(long calls) noexcept {
    const long streak = std::min<long>(descriptor_.streak_.load(relaxed) + calls, longest_streak - 1);
    descriptor_.streak_.store(static_cast<std::uint32_t>(streak), relaxed);
  }

  Result<void> may_go_on() noexcept {
    if (descriptor_.closed()) return Error::closed;
    deadline_ = descriptor_.deadline(direction_).load(relaxed);
    if (deadline_ != no_deadline && Clock::now() >= deadline_) return Error::timed_out;
    return {};
  }

  [[nodiscard]] bool still_drained() const noexcept {
    return turn_.drained && turn_.drained_epoch == epoch_ && !descriptor_.pollable_.saw_exception();
  }

  static void give_way();
  Result<void> wait_for_turn();
  Result<void> wait_for_event();

  Descriptor& descriptor_;
  Descriptor::Turn& turn_;
  const Direction direction_;
  bool has_turn_;
  std::uint32_t epoch_ = 0;
  Clock::time_point deadline_ = no_deadline;
};

/// A whole operation that is one system call.
Result<std::size_t> perform(const DescriptorRef& descriptor, Direction direction,
                            std::invocable<int> auto call) {
  Operation operation(descriptor, direction);
  if (const Result<void> begun = operation.begin(); !begun) return begun.error();
  return operation.retry(call);
}

}  // namespace ramie::detail
