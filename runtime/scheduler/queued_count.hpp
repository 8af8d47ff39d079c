#pragma once

#include <cstddef>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

/// How much work a global queue holds: the other word of the wake-up protocol in idle_count.hpp. Work is
/// counted once it can be dequeued, so the count may dip below zero.
class QueuedCount {
 public:
  void add(std::size_t count) noexcept { count_.fetch_add(static_cast<std::ptrdiff_t>(count), seq_cst); }
  void remove(std::size_t count) noexcept { count_.fetch_sub(static_cast<std::ptrdiff_t>(count), seq_cst); }

  [[nodiscard]] std::size_t get() const noexcept {
    const std::ptrdiff_t count = count_.load(seq_cst);
    return count > 0 ? static_cast<std::size_t>(count) : 0;
  }

 private:
  Atomic<std::ptrdiff_t> count_{0};
};

}  // namespace ramie::detail
