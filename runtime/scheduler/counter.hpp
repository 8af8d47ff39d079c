#pragma once

#include <cstdint>

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

/// A number that one thread at a time changes, with no atomic operation, and any thread may read.
class Counter {
 public:
  std::uint64_t add(std::uint64_t amount = 1) noexcept {
    const std::uint64_t sum = get() + amount;
    set(sum);
    return sum;
  }
  void subtract(std::uint64_t amount = 1) noexcept { set(get() - amount); }
  void set(std::uint64_t value) noexcept { value_.store(value, relaxed); }
  [[nodiscard]] std::uint64_t get() const noexcept { return value_.load(relaxed); }

 private:
  Atomic<std::uint64_t> value_{0};
};

}  // namespace ramie::detail
