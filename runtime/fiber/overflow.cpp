#include "runtime/fiber/overflow.hpp"

#include <array>
#include <charconv>
#include <string_view>

#include "runtime/os/fatal.hpp"

namespace ramie::detail {
namespace {

/// Text without the allocator, in which the overflow may have happened.
class Message {
 public:
  Message& operator<<(std::string_view text) noexcept {
    for (const char c : text.substr(0, longest_part)) {
      if (size_ < text_.size()) text_[size_++] = static_cast<unsigned char>(c) < ' ' ? '?' : c;
    }
    return *this;
  }
  Message& operator<<(std::uint64_t number) noexcept {
    char digits[20];
    return *this << std::string_view(digits, std::to_chars(digits, std::end(digits), number).ptr);
  }
  Message& operator<<(SourceSite site) noexcept { return *this << site.file << ":" << site.line; }

  [[noreturn]] void die() const noexcept { fatal({text_.data(), size_}); }

 private:
  static constexpr std::size_t longest_part = 512;

  std::array<char, 4 * longest_part> text_{};
  std::size_t size_ = 0;
};

[[noreturn]] void die_in(const Fiber& fiber, std::size_t stack_size) noexcept {
  Message message;
  message << "stack overflow in fiber " << fiber.id;
  if (fiber.extras != nullptr && !fiber.extras->name.empty()) message << " \"" << fiber.extras->name << "\"";
  message << " (spawned at " << SourceSite{fiber.spawn_file, fiber.spawn_line} << "): its stack is "
          << stack_size / 1024 << " KiB (" << stack_size << " bytes). Spawn the work with a larger "
          << "FiberOptions::stack_size, or raise the default with Options::stack_size or RAMIE_STACK_SIZE";
  message.die();
}

[[noreturn]] void die_in(const GeneratorLabel& generator) noexcept {
  Message message;
  message
      << "stack overflow in the generator made at " << generator.site << ": its stack is "
      << generator.stack_size / 1024 << " KiB (" << generator.stack_size << " bytes). Make it with a larger "
      << "GeneratorOptions::stack_size, or raise the default with Options::stack_size or RAMIE_STACK_SIZE";
  message.die();
}

/// Whether `address` lies below `limit`, by at most `distance`.
bool is_below(std::uintptr_t address, std::uintptr_t limit, std::size_t distance) noexcept {
  return limit - address - 1 < distance;
}

const GeneratorLabel* overflowed_generator(Fault fault) noexcept {
  const Slot slot = Slot::at(reinterpret_cast<void*>(fault.stack_pointer));  // NOLINT(*-int-to-ptr)
  if (!slot || !is_below(fault.address, address_of(slot.guard().end()), slot.guard().size)) return nullptr;
  const GeneratorLabel* label = GeneratorLabel::on(slot.stack(GuardKind::marker));
  return label->mark == GeneratorLabel::in_use ? label : nullptr;
}

}  // namespace

void die_if_overflow(Fault fault, const ThreadFibers* fibers) noexcept {
  const Fiber* fiber = fibers != nullptr ? fibers->running.load(relaxed) : nullptr;
  std::size_t size = 0;
  std::uintptr_t bottom = 0;
  if (fiber != nullptr) {
    const StackPool* own = fiber->own_stack_pool();
    size = (own != nullptr ? *own : fibers->default_stacks).stack_size();
    const SlotLayout layout = SlotLayout::for_stack(size);
    bottom = round_up(address_of(fiber->stack.top), page_size) - layout.stack;
    if (is_below(fault.address, bottom, layout.guard)) die_in(*fiber, size);
  }
  if (const GeneratorLabel* generator = overflowed_generator(fault)) die_in(*generator);

  // A large frame that was compiled without -fstack-clash-protection steps over the guard.
  constexpr std::size_t largest_frame = 16 << 20;
  const bool at_stack_pointer = is_below(fault.address, fault.stack_pointer + page_size / 2, page_size);
  if (fiber != nullptr && at_stack_pointer && is_below(fault.stack_pointer, bottom, largest_frame)) {
    die_in(*fiber, size);
  }
}

}  // namespace ramie::detail
