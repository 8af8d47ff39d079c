#include "runtime/scheduler/process_hooks.hpp"

#include <pthread.h>

#include <exception>

#include <ramie/cancel.hpp>

#include "runtime/fiber/context.hpp"
#include "runtime/locks/parking_lot.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/worker.hpp"

namespace ramie::detail {
namespace {

std::terminate_handler earlier_terminate_handler = nullptr;

void on_terminate() {
  // GCC may call terminate from a clean-up, where the exception has not been caught and cannot be looked at.
  const bool by_cancellation = std::current_exception() ? is_cancellation(std::current_exception())
                                                        : Waiter::current().threw_cancelled;
  if (by_cancellation) {
    const Worker* worker = Worker::current();
    const Fiber* fiber = worker != nullptr ? worker->running_fiber() : nullptr;
    report("Cancelled reached a noexcept function or a destructor in " +
           (fiber != nullptr ? fiber->describe() : "a thread") +
           "; put a ramie::Shield around the waits in it");
  }
  earlier_terminate_handler();
}

/// Sends the child's next spawn, wait or wake-up down a slow path, which refuses it.
void in_forked_child() {
  parking_lot::forget_waiters();
  if (Worker* worker = Worker::current()) {
    worker->lease.end_seizure(nullptr);
    worker->supplies.forget_credit();
  }
}

}  // namespace

void install_process_hooks() noexcept {
  [[maybe_unused]] static const bool installed = [] {
    verify_context_layout();
    link_lock_interposers();
    earlier_terminate_handler = std::set_terminate(on_terminate);
    return pthread_atfork(nullptr, nullptr, in_forked_child) == 0;
  }();
}

}  // namespace ramie::detail
