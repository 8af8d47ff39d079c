#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include <ramie/detail/function_ref.hpp>
#include <ramie/detail/outcome.hpp>
#include <ramie/errno.hpp>

namespace ramie {

namespace detail {

/// Calls `call`, which must not throw, on a thread that has no processor and that no other fiber needs. A
/// fiber under a Pin keeps its own thread.
void run_blocking(FunctionRef call) noexcept;

/// As run_blocking(), but a pinned fiber also has `call` made elsewhere when others are pinned to its thread.
/// `errno` comes back with it.
void run_blocking_anywhere(FunctionRef call) noexcept;

}  // namespace detail

/// Calls `f`, which may block its thread, after handing the processor to other fibers. Returns or rethrows.
/// Cancellation does not interrupt it.
template <std::invocable F>
std::invoke_result_t<F> blocking(F&& f) {
  detail::Outcome<std::invoke_result_t<F>> outcome;
  detail::run_blocking([&] { outcome.capture(std::forward<F>(f)); });
  return outcome.take();
}

/// While it lives, the fiber resumes on this thread after every wait, so `thread_local` variables keep their
/// addresses. Other fibers still run on the thread in between.
class [[nodiscard]] Pin {
 public:
  Pin() noexcept;
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin();
};

}  // namespace ramie
