#pragma once

// The per-thread state of the C and C++ runtimes that has to follow a fiber. fcontext moves none of it.

#include <cxxabi.h>

#include <cerrno>
#include <cstdint>
#include <utility>

namespace ramie::detail {

/// The Itanium ABI's `__cxa_eh_globals`.
struct ExceptionState {
  [[nodiscard]] bool empty() const noexcept {
    return (reinterpret_cast<std::uintptr_t>(caught) | uncaught) == 0;
  }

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

  /// Leaves the thread with no exception, as every flow of control finds it when it starts or resumes.
  [[nodiscard, gnu::always_inline]] ThreadState take() const noexcept {
    if (!has_exceptions()) [[likely]]
      return {{}, *error_number_};
    return {std::exchange(*exceptions_, {}), *error_number_};
  }

  [[gnu::always_inline]] void put_back(const ThreadState& state) const noexcept {
    if (!state.exceptions.empty()) [[unlikely]]
      *exceptions_ = state.exceptions;
    error_number() = state.error_number;
  }

  /// For a fiber that has ended, and may have left a handler by longjmp().
  void drop_exceptions() const noexcept { *exceptions_ = {}; }

  [[nodiscard]] bool has_exceptions() const noexcept { return !exceptions_->empty(); }
  [[nodiscard]] int& error_number() const noexcept { return *error_number_; }

  [[nodiscard]] int uncaught_exceptions() const noexcept { return static_cast<int>(exceptions_->uncaught); }

 private:
  ExceptionState* exceptions_ = nullptr;
  int* error_number_ = nullptr;
};

}  // namespace ramie::detail
