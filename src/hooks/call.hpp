#pragma once

// What every hook needs. A hook resumes on the thread that it was called on, leaves errno alone when it
// succeeds, and throws nothing.

#include <concepts>
#include <type_traits>

#include <ramie/blocking.hpp>

#include "runtime/locks/foreign_call.hpp"
#include "runtime/locks/next.hpp"

namespace ramie::detail::hooks {

/// The whole cost of a hook on a plain thread.
inline bool on_fiber() noexcept { return fiber_on(Worker::current()) != nullptr; }

/// Sets errno and gives -1.
inline int fail(int error) noexcept {
  errno = error;
  return -1;
}

/// In a simulation: says that `operation` is not allowed there, sets errno, and gives true.
bool is_refused(const char* operation) noexcept;

/// For calls that may never have to wait: now and then it lets the fibers pinned to this thread run, which
/// no other thread can do for them.
void share_thread() noexcept;

/// Parks until `deadline`. False, with errno set, if the fiber is cancelled.
bool pause_until(TimePoint deadline) noexcept;

/// Makes a libc call that cannot park, on a thread that neither a processor nor a pinned fiber needs.
template <std::invocable Call>
std::invoke_result_t<Call> call_aside(Call call) noexcept {
  if (!can_park_here()) return call();
  std::invoke_result_t<Call> result{};
  const Pin pin;
  run_blocking_anywhere([&] {
    const BlockInPlace block_in_place;
    result = call();
  });
  return result;
}

/// The same for a call that is often short. It leaves the processor to the monitor, and only spares
/// neighbours.
template <std::invocable Call>
std::invoke_result_t<Call> call_sparing_neighbours(Call call) {
  return on_fiber() && has_neighbours(*Worker::current()) ? call_aside(call) : call();
}

// One name from each file of hooks, for ramie_link_hooks().
void link_closing() noexcept;
void link_connections() noexcept;
void link_lookups() noexcept;
void link_polling() noexcept;
void link_read_write() noexcept;
void link_send_recv() noexcept;
void link_sleeps() noexcept;
void link_thread_waits() noexcept;

}  // namespace ramie::detail::hooks

/// glibc's end for a fortified call whose buffer is too small.
extern "C" [[noreturn]] void __chk_fail();  // NOLINT(bugprone-reserved-identifier)
