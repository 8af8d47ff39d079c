#pragma once

// Takes the place of detail/atomic.hpp and os/barrier.hpp, so that the shipped headers run on Relacy.

#include "tests/model/weakening.hpp"

namespace ramie::detail {

inline constexpr auto relaxed = rl::mo_relaxed;
inline constexpr auto acquire = rl::mo_acquire;
inline constexpr auto release = rl::mo_release;
inline constexpr auto acq_rel = rl::mo_acq_rel;
inline constexpr auto seq_cst = rl::mo_seq_cst;

template <class T>
class Atomic {
  using Order = rl::memory_order;
  using Site = const rl::debug_info&;

 public:
  Atomic() : Atomic(T{}) {}
  explicit Atomic(T value) : cell_(value) {}

  T load(Order order, Site site = model::here()) const {
    return cell_(site).load(model::order_at(site, model::Access::load, order));
  }
  void store(T value, Order order, Site site = model::here()) {
    cell_(site).store(value, model::order_at(site, model::Access::store, order));
  }

  T exchange(T value, Order order, Site site = model::here()) {
    return cell_(site).exchange(value, update(order, site));
  }
  T fetch_add(T value, Order order, Site site = model::here()) {
    return cell_(site).fetch_add(value, update(order, site));
  }
  T fetch_sub(T value, Order order, Site site = model::here()) {
    return cell_(site).fetch_sub(value, update(order, site));
  }
  T fetch_and(T value, Order order, Site site = model::here()) {
    return cell_(site).fetch_and(value, update(order, site));
  }
  T fetch_or(T value, Order order, Site site = model::here()) {
    return cell_(site).fetch_or(value, update(order, site));
  }

  bool compare_exchange_strong(T& expected, T value, Order order, Site site = model::here()) {
    return cell_(site).compare_exchange_strong(expected, value, update(order, site));
  }
  bool compare_exchange_weak(T& expected, T value, Order order, Order failure, Site site = model::here()) {
    return cell_(site).compare_exchange_weak(expected, value, update(order, site), failure);
  }

 private:
  static Order update(Order order, Site site) { return model::order_at(site, model::Access::update, order); }

  rl::atomic<T> cell_;
};

class Backoff {
 public:
  static void pause(const rl::debug_info& site = model::here()) { rl::yield(1, site); }
};

inline void light_barrier(const rl::debug_info& site = model::here()) {
  const rl::memory_order order = model::order_at(site, model::Access::fence, seq_cst);
  if (order != relaxed) rl::atomic_thread_fence(order, site);
}

/// The two halves are what their contract says they amount to: two seq_cst fences.
class SplitBarrier {
 public:
  static void light(const rl::debug_info& site = model::here()) { light_barrier(site); }
  static void heavy(const rl::debug_info& site = model::here()) { light(site); }
};

}  // namespace ramie::detail
