#pragma once

// An atomic that orders users' data, such as the word of a lock. Part of its uses are inlined into a program
// and part are in the library, which ThreadSanitizer does not instrument, so those report their orderings.

#include <ramie/detail/atomic.hpp>

namespace ramie::detail {

#ifdef RAMIE_ATOMICS_HEADER

template <class T>
using SyncAtomic = Atomic<T>;

#else

/// ThreadSanitizer's entry points, or null in a program without it.
extern void (*const tsan_release)(void*);
extern void (*const tsan_acquire)(void*);

template <class T>
class SyncAtomic {
  using Order = std::memory_order;

 public:
  constexpr SyncAtomic(T value = {}) noexcept : word_(value) {}  // NOLINT(*-explicit-*)

  [[gnu::always_inline]] T load(Order order) const noexcept { return after(order, word_.load(order)); }
  [[gnu::always_inline]] void store(T value, Order order) noexcept { before(order).store(value, order); }

  [[gnu::always_inline]] T exchange(T value, Order order) noexcept {
    return after(order, before(order).exchange(value, order));
  }
  [[gnu::always_inline]] T fetch_add(T amount, Order order) noexcept {
    return after(order, before(order).fetch_add(amount, order));
  }
  [[gnu::always_inline]] T fetch_sub(T amount, Order order) noexcept {
    return after(order, before(order).fetch_sub(amount, order));
  }
  [[gnu::always_inline]] T fetch_or(T bits, Order order) noexcept {
    return after(order, before(order).fetch_or(bits, order));
  }
  [[gnu::always_inline]] T fetch_and(T bits, Order order) noexcept {
    return after(order, before(order).fetch_and(bits, order));
  }

  [[gnu::always_inline]] bool compare_exchange_strong(T& expected, T value, Order order,
                                                      Order on_failure = relaxed) noexcept {
    return before(order).compare_exchange_strong(expected, value, order, on_failure)
               ? after(order, true)
               : after(on_failure, false);
  }
  /// The two forms are one instruction on x86_64.
  [[gnu::always_inline]] bool compare_exchange_weak(T& expected, T value, Order order,
                                                    Order on_failure = relaxed) noexcept {
    return compare_exchange_strong(expected, value, order, on_failure);
  }

 private:
  [[gnu::always_inline]] void tell([[maybe_unused]] void (*const& sanitizer)(void*)) const noexcept {
#ifdef RAMIE_BUILDING_LIBRARY
    if (sanitizer != nullptr) [[unlikely]]
      sanitizer(&word_);
#endif
  }

  [[gnu::always_inline]] Atomic<T>& before(Order order) noexcept {
    if (order != relaxed && order != acquire) tell(tsan_release);
    return word_;
  }

  template <class R>
  [[gnu::always_inline]] R after(Order order, R result) const noexcept {
    if (order != relaxed && order != release) tell(tsan_acquire);
    return result;
  }

  mutable Atomic<T> word_;
};

#endif

}  // namespace ramie::detail
