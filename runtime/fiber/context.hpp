#pragma once

// Switching stacks, with Boost.Context's fcontext. All of Ramie's assembly for it is here.

#include <cstddef>
#include <cstdint>

#include <boost/context/detail/fcontext.hpp>

#include "runtime/fiber/float_state.hpp"

namespace ramie::detail {

/// A suspended flow of control: the address of its saved registers, at the low end of its live stack.
using Context = boost::context::detail::fcontext_t;

/// The cache lines from a Context up that hold its registers and the frame of its wait.
inline constexpr int lines_to_resume = 5;

/// What a jump delivers: the context that made it (`fctx`) and one word (`data`).
using Arrival = boost::context::detail::transfer_t;

/// `entry` must never return: Boost would end the process with status 0.
inline Context make_context(std::byte* top, std::size_t size, void (*entry)(Arrival)) noexcept {
  return boost::context::detail::make_fcontext(top, size, entry);
}

/// Ends the process unless Boost saves registers where jump() expects them.
void verify_context_layout() noexcept;

/// Calls `function(argument)` on the stack that ends at `top`. Unwinders can walk back through it, and
/// for dumps its frame pointer is kept 16 bytes below `top`.
void call_on_stack(void* argument, void (*function)(void*) noexcept, std::byte* top) noexcept;

/// What comes before every jump to `to`.
inline Context with_pooled_flags(Context to) noexcept {
  static_cast<FloatState*>(to)->pool_flags();
  return to;
}

/// Suspends the caller and resumes `to`. Returns when somebody jumps back, perhaps on another thread.
[[gnu::always_inline]] inline Arrival jump(Context to, void* data) noexcept {
  to = with_pooled_flags(to);

  // jump_fcontext leaves by jmp, so entering it by call would unbalance the CPU's return predictor and make
  // every return after a switch a miss. The 128 bytes step over the red zone.
  Arrival arrival;
  auto* function = &boost::context::detail::jump_fcontext;
  asm volatile(
      "leaq -128(%%rsp), %%rsp\n\t"
      "leaq 1f(%%rip), %%rax\n\t"
      "pushq %%rax\n\t"
      "jmp *%%rcx\n"
      "1:\n\t"
      "leaq 128(%%rsp), %%rsp"
      : "=a"(arrival.fctx), "=d"(arrival.data), "+D"(to), "+S"(data), "+c"(function)
      :
      : "r8", "r9", "r10", "r11", "cc", "memory", "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)",
        "st(7)", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"
#ifdef __AVX512F__
        ,
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26",
        "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k1", "k2", "k3", "k4", "k5", "k6", "k7"
#endif
  );
  return arrival;
}

/// Boost's own jump, for a tail call from a function whose caller goes on without returning. `Result` is any
/// two words.
template <class Result>
auto* bare_jump() noexcept {
  const auto function = reinterpret_cast<void (*)()>(&boost::context::detail::jump_fcontext);
  return reinterpret_cast<Result (*)(Context, void*) noexcept>(function);
}

inline std::uintptr_t stack_pointer() noexcept {
  std::uintptr_t pointer = 0;
  asm("movq %%rsp, %0" : "=r"(pointer));
  return pointer;
}

/// About where jump() would save the caller.
[[gnu::always_inline]] inline Context context_after_jump() noexcept {
  constexpr std::uintptr_t red_zone_and_registers = 128 + 64;
  return reinterpret_cast<Context>(stack_pointer() - red_zone_and_registers);  // NOLINT(*-int-to-ptr)
}

}  // namespace ramie::detail
