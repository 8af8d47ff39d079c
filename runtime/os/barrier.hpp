#pragma once

// A memory fence split in two, for protocols in which one side runs all the time and the other rarely.
// A light and a heavy barrier order memory as two seq_cst fences would. The model checker's atomics header
// brings its own.

#include <ramie/detail/atomic.hpp>

#ifndef RAMIE_ATOMICS_HEADER

namespace ramie::detail {

class SplitBarrier {
 public:
  SplitBarrier() noexcept;

  void light() const noexcept {
    if (!kernel_fences_) [[unlikely]]
      full_fence();
    light_barrier();
  }

  void heavy() const noexcept { kernel_fences_ ? interrupt_all_threads() : full_fence(); }

  /// Whether the kernel does the heavy half, so that light_barrier() alone can be the light one.
  [[nodiscard]] bool is_lopsided() const noexcept { return kernel_fences_; }

  /// The heavy half of any barrier that is lopsided.
  static void interrupt_all_threads() noexcept;

 private:
  static void full_fence() noexcept { asm volatile("lock orq $0, (%%rsp)" ::: "memory", "cc"); }

  bool kernel_fences_;
};

}  // namespace ramie::detail

#endif
