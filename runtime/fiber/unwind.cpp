#include "runtime/fiber/unwind.hpp"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <utility>

// _Unwind_Backtrace(visit, argument), from a frame whose unwind table claims that its caller is a suspended
// stack. `registers` holds that stack's r12 to r15, rbx, rbp, rip and rsp.
extern "C" void ramie_unwind_from(_Unwind_Trace_Fn visit, void* argument, const std::uintptr_t* registers);

asm(R"(
  .pushsection .text
  .globl ramie_unwind_from
  .hidden ramie_unwind_from
  .type ramie_unwind_from, @function
ramie_unwind_from:
  .cfi_startproc
  pushq %rbx
  movq %rdx, %rbx
  .cfi_escape 0x0f, 3, 0x73, 56, 0x06  # The caller's rsp is *(rbx + 56).
  .cfi_escape 0x10, 12, 2, 0x73, 0     # Register 12 is saved at rbx + 0, and so on.
  .cfi_escape 0x10, 13, 2, 0x73, 8
  .cfi_escape 0x10, 14, 2, 0x73, 16
  .cfi_escape 0x10, 15, 2, 0x73, 24
  .cfi_escape 0x10, 3, 2, 0x73, 32
  .cfi_escape 0x10, 6, 2, 0x73, 40
  .cfi_escape 0x10, 16, 2, 0x73, 48
  call _Unwind_Backtrace@PLT
  popq %rbx
  ret
  .cfi_endproc
  .size ramie_unwind_from, . - ramie_unwind_from
  .popsection
)");

namespace ramie::detail {
namespace {

constexpr std::size_t word = sizeof(std::uintptr_t);
constexpr std::size_t outermost = 0;
constexpr std::size_t varies = 1;

struct Frames {
  Backtrace& addresses;
  std::vector<std::uintptr_t>& pointers;
  /// The first is the frame that called the unwinder.
  bool past_first = false;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* argument) {
  Frames& frames = *static_cast<Frames*>(argument);
  if (!std::exchange(frames.past_first, true)) return _URC_NO_REASON;
  if (_Unwind_GetIP(context) == 0 || frames.addresses.size() == StackWalker::most_frames)
    return _URC_END_OF_STACK;
  frames.addresses.push_back(_Unwind_GetIP(context));
  frames.pointers.push_back(_Unwind_GetCFA(context));
  return _URC_NO_REASON;
}

/// A wrong guess at a frame's size may lead to one of AddressSanitizer's red zones.
__attribute__((no_sanitize("address", "thread"))) std::uintptr_t word_at(const std::byte* address) noexcept {
  return *reinterpret_cast<const volatile std::uintptr_t*>(address);
}

}  // namespace

// Boost has moved the registers between versions. A new context has its entry function in rbx.
std::size_t resume_address_offset() noexcept {
  static const std::size_t offset = [] {
    alignas(16) std::byte stack[256]{};
    void (*const entry)(Arrival) = [](Arrival) {};
    const auto* context = static_cast<std::byte*>(make_context(std::end(stack), sizeof stack, entry));
    const std::byte* rbx = context;
    while (word_at(rbx) != reinterpret_cast<std::uintptr_t>(entry)) rbx += word;
    return static_cast<std::size_t>(rbx - context) + 2 * word;
  }();
  return offset;
}

const Backtrace& StackWalker::walk(Context context, const std::byte* end) {
  const std::byte* resume_address = static_cast<const std::byte*>(context) + resume_address_offset();
  const std::byte* pointer = resume_address + word + red_zone;
  if (walk_known_frames(word_at(resume_address), pointer, end)) return addresses_;

  std::array<std::uintptr_t, 8> registers{};
  for (std::size_t i = 0; i < 7; ++i) registers[i] = word_at(resume_address - (6 - i) * word);
  registers[7] = reinterpret_cast<std::uintptr_t>(pointer);
  addresses_.clear();
  pointers_.clear();
  Frames frames{addresses_, pointers_};
  ramie_unwind_from(add_frame, &frames, registers.data());
  learn();
  return addresses_;
}

[[gnu::noinline]] const Backtrace& StackWalker::walk_own_stack() {
  addresses_.clear();
  pointers_.clear();
  Frames frames{addresses_, pointers_};
  _Unwind_Backtrace(add_frame, &frames);
  return addresses_;
}

bool StackWalker::walk_known_frames(std::uintptr_t address, const std::byte* pointer, const std::byte* end) {
  for (addresses_.clear(); addresses_.size() < most_frames; address = word_at(pointer - word)) {
    const auto known = frame_sizes_.find(address);
    if (known == frame_sizes_.end() || known->second == varies) return false;
    addresses_.push_back(address);
    if (known->second == outermost) break;
    if (known->second > static_cast<std::size_t>(end - pointer)) return false;
    pointer += known->second;
  }
  return true;
}

void StackWalker::learn() {
  for (std::size_t i = 0; i < addresses_.size() && i + 1 < most_frames; ++i) {
    const std::size_t size = i + 1 < addresses_.size() ? pointers_[i + 1] - pointers_[i] : outermost;
    std::size_t& known = frame_sizes_.try_emplace(addresses_[i], size).first->second;
    if (known != size) known = varies;
  }
}

}  // namespace ramie::detail
