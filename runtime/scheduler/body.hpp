#pragma once

// Running a fiber's function, and what ends with it.

#include "runtime/fiber/compact.hpp"
#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/exception_text.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {

/// From inside the lease, which it leaves: gives the thread the state that a fiber starts with.
inline void begin_body(Worker& worker) noexcept {
  worker.thread_state.error_number() = 0;
  worker.first_float_state.load();
  worker.lease.leave();
}

[[noreturn, gnu::cold, gnu::noinline]] inline void die_of_exception(const Fiber& fiber) noexcept {
  fatal("an exception escaped from " + fiber.describe() + ": " + exception_text(std::current_exception()));
}

/// Runs the body, and gives the pool that its stack came from if that is not the default one.
[[gnu::always_inline]] inline StackPool* run_body(Fiber& fiber) noexcept {
  try {
    fiber.body(fiber.cell);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): this is how a cancelled fiber ends.
  } catch (...) {
    die_of_exception(fiber);
  }
  if (fiber.thread_locks != 0) [[unlikely]]
    Worker::current()->held_locks.abandon(fiber);
  fiber.threw_cancelled = false;
  if (fiber.compact) [[unlikely]]
    end_compact(fiber);
  if (fiber.extras == nullptr) [[likely]]
    return nullptr;
  destroy_locals(fiber.extras->locals);
  StackPool* pool = fiber.own_stack_pool();
  fiber.drop_extras();
  return pool;
}

}  // namespace ramie::detail
