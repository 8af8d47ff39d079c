#pragma once

// The per-thread state of the C and C++ runtimes that has to follow a fiber. fcontext moves none of it.

#include <cxxabi.h>

#include <cerrno>

namespace ramie::detail {

/// The Itanium ABI's `__cxa_eh_globals`.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

struct ThreadState {
  ExceptionState exceptions;
  int error_number = 0;
};

/// Where one thread keeps that state.
class ThreadStateSlots {
 public:
  /// Out of line, so that no compiler reuses the answer after a switch.
  static ThreadStateSlots of_this_thread() noexcept;

  [[nodiscard]] ThreadState save() const noexcept { return {*exceptions_, *error_number_}; }

  void restore(const ThreadState& state) const noexcept {
    *exceptions_ = state.exceptions;
    *error_number_ = state.error_number;
  }

  [[nodiscard]] int uncaught_exceptions() const noexcept { return static_cast<int>(exceptions_->uncaught); }

 private:
  ExceptionState* exceptions_ = nullptr;
  int* error_number_ = nullptr;
};

}  // namespace ramie::detail
