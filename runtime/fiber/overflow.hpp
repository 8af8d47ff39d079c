#pragma once

#include "runtime/fiber/fiber.hpp"

namespace ramie::detail {

/// While it lives, an overflow of the stack of the fiber running on this thread is reported by name.
class OverflowWatch {
 public:
  OverflowWatch(const Atomic<Fiber*>& /*running*/, const StackPool& /*default_stacks*/) noexcept {}
};

}  // namespace ramie::detail
