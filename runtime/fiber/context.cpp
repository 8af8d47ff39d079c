#include "runtime/fiber/context.hpp"

#include "runtime/os/fatal.hpp"

namespace ramie::detail {

void verify_context_layout() noexcept {
  alignas(16) std::byte stack[256]{};
  const Context context = make_context(stack + sizeof stack, sizeof stack, [](Arrival) {});
  if (*static_cast<const std::uint32_t*>(context) != __builtin_ia32_stmxcsr()) {
    fatal("this Boost.Context does not save MXCSR at the start of its frame; Ramie needs porting to it");
  }
}

}  // namespace ramie::detail
