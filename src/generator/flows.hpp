#pragma once

#include <ramie/detail/coroutine.hpp>

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/sanitizer.hpp"

namespace ramie::detail {

/// The two sides of a generator, as the sanitizers know them.
struct Coroutine::Flows {
  void enter(Waiter& waiter) noexcept {
    if (const sanitizer::Flow* flow = flow_of(waiter)) fiber_bounds = *flow;
    sanitizer::leave(&consumer, body);
  }

  void come_back(Waiter& waiter, bool ended) noexcept {
    sanitizer::arrive(consumer, ended ? nullptr : &body);
    // A fiber that waited in the body has had the generator's stack noted as its own.
    if (sanitizer::Flow* flow = flow_of(waiter)) {
      flow->bottom = fiber_bounds.bottom;
      flow->size = fiber_bounds.size;
    }
  }

  static sanitizer::Flow* flow_of(Waiter& waiter) noexcept {
    return waiter.is_fiber ? Fiber::of(waiter).flow : nullptr;
  }

  sanitizer::Flow body;
  sanitizer::Flow consumer;
  sanitizer::Flow fiber_bounds;
};

}  // namespace ramie::detail
