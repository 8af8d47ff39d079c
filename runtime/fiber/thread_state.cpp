#include "runtime/fiber/thread_state.hpp"

#include <ramie/errno.hpp>

// The asm statements keep link-time optimisation from finding these functions to be constant.

extern "C" [[gnu::noinline]] int* ramie_errno_address() noexcept {
  asm volatile("" ::: "memory");
  return __errno_location();
}

namespace ramie::detail {

[[gnu::noinline]] ThreadStateSlots ThreadStateSlots::of_this_thread() noexcept {
  asm volatile("" ::: "memory");
  ThreadStateSlots slots;
  slots.exceptions_ = reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  slots.error_number_ = __errno_location();
  return slots;
}

}  // namespace ramie::detail
