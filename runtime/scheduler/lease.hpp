#pragma once

// A worker's hold on its processor. The worker has sole use of it between enter() and leave(). At any other
// time, which is while a fiber's own code runs, another thread may seize it. The worker's side costs two
// plain stores and a load; the seizer pays for the fence.

#include <cstdint>

#include <ramie/detail/atomic.hpp>

#include "runtime/os/barrier.hpp"

namespace ramie::detail {

template <class T>
class Lease {
 public:
  explicit Lease(SplitBarrier barrier) noexcept : barrier_(barrier) {}

  /// The holder only. Gives what it holds, or null if it holds nothing or has lost it.
  T* enter() noexcept {
    inside_.store(true, relaxed);
    barrier_.light();  // Either try_seize() sees inside_, or its mark is seen here.
    return held();
  }

  /// The holder only.
  void leave() noexcept { inside_.store(false, release); }  // Publishes the holder's work to try_seize().

  /// The holder only.
  [[nodiscard]] bool is_inside() const noexcept { return inside_.load(relaxed); }

  /// The holder only, while inside.
  [[nodiscard]] T* held() noexcept {
    T* item = slot_.load(acquire);  // Pairs with end_seizure().
    if (item == under_seizure()) [[unlikely]]
      return await_verdict();
    return item;
  }

  /// The holder only, while inside and holding nothing.
  void take(T& item) noexcept { slot_.store(&item, release); }

  /// The holder only, while inside and holding `item`.
  void give_up(T& item) noexcept {
    Backoff backoff;
    for (T* expected = &item; !slot_.compare_exchange_strong(expected, nullptr, acq_rel); expected = &item) {
      backoff.pause();
    }
  }

  /// Anyone else. If true, the caller has sole use of `item`, and the holder is out until end_seizure().
  bool try_seize(T& item) noexcept {
    T* expected = &item;
    if (inside_.load(relaxed) || !slot_.compare_exchange_strong(expected, under_seizure(), acq_rel))
      return false;
    barrier_.heavy();
    if (!inside_.load(acquire)) return true;
    end_seizure(&item);
    return false;
  }

  /// Gives the item back, or with null keeps it.
  void end_seizure(T* item) noexcept { slot_.store(item, release); }

 private:
  static T* under_seizure() noexcept { return reinterpret_cast<T*>(std::uintptr_t{1}); }

  [[gnu::noinline]] T* await_verdict() noexcept {
    for (Backoff backoff;; backoff.pause()) {
      if (T* item = slot_.load(acquire); item != under_seizure()) return item;
    }
  }

  Atomic<T*> slot_{nullptr};
  Atomic<bool> inside_{true};
  SplitBarrier barrier_;
};

}  // namespace ramie::detail
