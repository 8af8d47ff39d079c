#include "runtime/fiber/unwind.hpp"

#include <utility>

#include "runtime/stack/slab.hpp"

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
constexpr std::size_t red_zone = 128;

// In place of a frame's size.
constexpr std::size_t outermost = 0;
constexpr std::size_t leads_to_joiner = 1;
constexpr std::size_t varies = 2;

const std::uintptr_t* words_at(std::uintptr_t address) noexcept {
  return reinterpret_cast<const std::uintptr_t*>(address);  // NOLINT(*-int-to-ptr)
}

/// A wrong guess at a frame's size may lead to one of AddressSanitizer's red zones.
__attribute__((no_sanitize("address", "thread"))) std::uintptr_t word_at(std::uintptr_t address) noexcept {
  return *static_cast<const volatile std::uintptr_t*>(words_at(address));
}

}  // namespace

// Boost has moved the registers between versions. A new context has its entry function in rbx.
std::size_t resume_address_offset() noexcept {
  static const std::size_t offset = [] {
    alignas(16) std::byte stack[256]{};
    void (*const entry)(Arrival) = [](Arrival) {};
    const std::uintptr_t context = address_of(make_context(std::end(stack), sizeof stack, entry));
    std::size_t rbx = 0;
    while (word_at(context + rbx) != reinterpret_cast<std::uintptr_t>(entry)) rbx += word;
    return rbx + 2 * word;
  }();
  return offset;
}

const Backtrace& StackWalker::walk(Context context) {
  const std::uintptr_t resume_address = address_of(context) + resume_address_offset();
  Registers registers{};
  for (std::size_t i = 0; i < 7; ++i) registers[i] = word_at(resume_address - (6 - i) * word);
  registers[7] = resume_address + word + red_zone;
  return walk_from(registers);
}

const Backtrace& StackWalker::walk_joiner() {
  const std::uintptr_t frame = address_of(joiner_frame_);
  return walk_from({0, 0, 0, 0, 0, word_at(frame), word_at(frame + word), frame + 2 * word});
}

[[gnu::noinline]] const Backtrace& StackWalker::walk_own_stack() {
  start_over();
  _Unwind_Backtrace(visit, this);
  return addresses_;
}

const Backtrace& StackWalker::walk_from(const Registers& registers) {
  start_over();
  if (walk_known_frames(registers[6], registers[7])) return addresses_;
  start_over();
  ramie_unwind_from(visit, this, registers.data());
  learn();
  return addresses_;
}

void StackWalker::start_over() noexcept {
  addresses_.clear();
  pointers_.clear();
  past_unwinders_caller_ = false;
  joiner_frame_ = nullptr;
}

bool StackWalker::walk_known_frames(std::uintptr_t address, std::uintptr_t pointer) {
  const Slot slot = Slot::at(words_at(pointer));  // The fiber's, or a generator's.
  if (!slot) return false;
  for (; addresses_.size() < most_frames; address = word_at(pointer - word)) {
    const auto known = frame_sizes_.find(address);
    if (known == frame_sizes_.end() || known->second == varies) return false;
    addresses_.push_back(address);
    if (known->second == leads_to_joiner) joiner_frame_ = words_at(word_at(pointer));
    if (known->second == leads_to_joiner || known->second == outermost) break;
    pointer += known->second;
    if (!slot.stack_pages().contains(words_at(pointer - word))) return false;
  }
  return true;
}

_Unwind_Reason_Code StackWalker::visit(_Unwind_Context* frame, void* self) {
  return static_cast<StackWalker*>(self)->add_frame(frame) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

bool StackWalker::add_frame(_Unwind_Context* frame) {
  if (!std::exchange(past_unwinders_caller_, true)) return true;
  if (_Unwind_GetIP(frame) == 0) return false;
  addresses_.push_back(_Unwind_GetIP(frame));
  pointers_.push_back(_Unwind_GetCFA(frame));
  if (_Unwind_GetRegionStart(frame) == reinterpret_cast<std::uintptr_t>(&call_on_stack)) {
    joiner_frame_ = words_at(word_at(pointers_.back()));
  }
  return !has_joiner() && addresses_.size() < most_frames;
}

void StackWalker::learn() {
  for (std::size_t i = 0; i < addresses_.size() && i + 1 < most_frames; ++i) {
    const std::size_t size = i + 1 < addresses_.size() ? pointers_[i + 1] - pointers_[i]
                             : has_joiner()            ? leads_to_joiner
                                                       : outermost;
    std::size_t& known = frame_sizes_.try_emplace(addresses_[i], size).first->second;
    if (known != size) known = varies;
  }
}

}  // namespace ramie::detail
