#include "runtime/fiber/context.hpp"

#include "runtime/os/fatal.hpp"

namespace ramie::detail {

void verify_context_layout() noexcept {
  alignas(16) std::byte stack[256]{};
  const Context context = make_context(stack + sizeof stack, sizeof stack, [](Arrival) {});
  const FloatState& saved = *static_cast<const FloatState*>(context);
  if (saved.mxcsr != FloatState::current().mxcsr || saved.x87_control != FloatState::current().x87_control) {
    fatal("this Boost.Context does not save MXCSR at the start of its frame; Ramie needs porting to it");
  }
}

[[gnu::naked, gnu::noinline, gnu::no_instrument_function, gnu::no_stack_protector]] void call_on_stack(
    void* /*argument*/, void (* /*function*/)(void*) noexcept, std::byte* /*top*/) noexcept {
  asm("pushq %rbp\n\t"
      ".cfi_def_cfa_offset 16\n\t"
      ".cfi_offset %rbp, -16\n\t"
      "movq %rsp, %rbp\n\t"
      ".cfi_def_cfa_register %rbp\n\t"
      "leaq -16(%rdx), %rsp\n\t"
      "movq %rbp, (%rsp)\n\t"
      "callq *%rsi\n\t"
      "leave\n\t"
      ".cfi_def_cfa %rsp, 8\n\t"
      "ret");
}

}  // namespace ramie::detail
