#pragma once

// Ramie's handler of SIGSEGV. It reports an overflow, unpacks a compact fiber's stack for whoever touched it,
// and passes every other fault to the handler that was there before.

#include "runtime/fiber/overflow.hpp"
#include "runtime/stack/pages.hpp"

namespace ramie::detail {

/// While it lives, the handler is installed and this thread has a stack to run it on.
class FaultWatch {
 public:
  /// `fibers` is null on a plain thread.
  explicit FaultWatch(const ThreadFibers* fibers) noexcept;
  FaultWatch(const FaultWatch&) = delete;
  FaultWatch& operator=(const FaultWatch&) = delete;
  ~FaultWatch();

 private:
  /// Empty if the thread came with one.
  Pages signal_stack_;
};

using LastWords = void (*)() noexcept;

/// From now on the handler calls `say` when a fault that nobody else handles is about to end the process.
void on_fatal_fault(LastWords say) noexcept;

/// Where each thread keeps the `fibers` of its FaultWatch, from its thread pointer and modulo 2^64.
std::size_t thread_fibers_offset() noexcept;

/// False if the program has replaced it.
bool fault_handler_is_installed() noexcept;

}  // namespace ramie::detail
