#pragma once

// The one place where Ramie's lock-free protocols get their atomics. The model checker names a header of
// its own that defines the same things.

#ifdef RAMIE_ATOMICS_HEADER
#include RAMIE_ATOMICS_HEADER
#else

#include <atomic>

namespace ramie::detail {

template <class T>
using Atomic = std::atomic<T>;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;
inline constexpr auto seq_cst = std::memory_order_seq_cst;

/// The free half of a fence whose other half is the kernel's: see runtime/os/barrier.hpp.
inline void light_barrier() noexcept { std::atomic_signal_fence(seq_cst); }

/// Paces a loop that waits for another thread: it spins, then gives the core away.
class Backoff {
 public:
  void pause() noexcept;

 private:
  unsigned rounds_ = 0;
};

}  // namespace ramie::detail

#endif
