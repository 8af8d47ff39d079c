#include "runtime/stack/ward.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/os/fatal.hpp"
#include "runtime/stack/guard.hpp"

namespace ramie::detail {

Pages Ward::extent() const noexcept {
  const Slot first = slot(0);
  return {first.whole().begin, first.whole().size * std::min(Block::slots, slab_.size() - first.index)};
}

int Ward::bed_at(const void* address) const noexcept {
  return extent().contains(address) ? slab_.slot_at(address).place_in_block() : -1;
}

void Ward::admit(int bed, Waiter& tenant, Stack stack) noexcept {
  const Block::Bits bit = Block::bit(bed);
  occupied_ |= bit;
  markers_ = (markers_ & ~bit) | (stack.guard_kind() == GuardKind::marker ? bit : 0);
  moving_guards_ = (moving_guards_ & ~bit) | (stack.has_moving_guard() ? bit : 0);
  beds_[bed].tenant = &tenant;
}

GuardKind Ward::guard_kind(Block::Bits run) const noexcept {
  if ((run & markers_) != 0) return GuardKind::marker;
  return (run & moving_guards_) != 0 ? GuardKind::moving : GuardKind::protected_pages;
}

Block::Bits Ward::run_around(int bed, Block::Bits beds) const noexcept {
  const GuardKind kind = guard_kind(Block::bit(bed));
  if (kind == GuardKind::protected_pages) return Block::bit(bed);  // A run would take in the next guard.
  beds &= kind == GuardKind::marker ? markers_ : moving_guards_;
  const Block::Bits gaps_below = ~beds & Block::lowest(bed);
  return Block::run_from(static_cast<int>(std::bit_width(gaps_below)), beds);
}

Pages Ward::pages(Block::Bits run) const noexcept {
  const Slot first = slot(std::countr_zero(run));
  if (guard_kind(run) == GuardKind::protected_pages) return first.stack_pages();
  return {first.whole().begin, first.whole().size * std::popcount(run)};
}

bool Ward::pack(Block::Bits run, const StackPointers& stack_pointers) noexcept {
  for_each_bit(run & moving_guards_, [&](int bed) { remove_moving_guard(stack(bed)); });
  if (protect(pages(run), Access::read) && copy_out(run, stack_pointers) && seal(run)) {
    packed_ |= run;
    return true;
  }
  discard_images(run);
  protect(pages(run), Access::read_write);
  return false;
}

bool Ward::copy_out(Block::Bits run, const StackPointers& stack_pointers) noexcept {
  bool copied = true;
  for_each_bit(run, [&](int bed) {
    beds_[bed].image = Image::of({stack_pointers[bed], stack(bed).top}, beds_[bed].tenant);
    copied &= beds_[bed].image != nullptr;
  });
  return copied;
}

bool Ward::seal(Block::Bits run) noexcept {
  const Pages all = pages(run);
  if (guard_kind(run) != GuardKind::marker) {
    if (!protect(all, Access::none)) return false;
  } else if (advise_live_pages(run, Advice::install_markers)) {
    protect(all, Access::read_write);
  } else {
    // After mlockall() the advice is refused whole. Trying it on a guard tells that from a partial failure.
    if (!advise(slot(std::countr_zero(run)).guard(), Advice::install_markers)) return false;
    fatal("cannot pack a compact fiber's stack: the system is out of memory");
  }
  advise(all, Advice::drop);
  return true;
}

void Ward::unpack(Block::Bits run, OwnMemory& memory) noexcept {
  bool restored = memory.open();
  if (restored && guard_kind(run) == GuardKind::marker) {
    restored = protect(pages(run), Access::none) && advise_live_pages(run, Advice::remove_markers);
  }
  for_each_bit(run, [&](int bed) {
    restored = restored && beds_[bed].image->restore(stack(bed).top, beds_[bed].tenant, memory);
  });
  if (!restored || !protect(pages(run), Access::read_write)) {
    fatal(
        "cannot bring a compact fiber's stack back: the process is out of memory, has used up "
        "vm.max_map_count, or has closed Ramie's descriptor for /proc/self/mem");
  }
  discard_images(run);
  packed_ &= ~run;
}

bool Ward::advise_live_pages(Block::Bits run, Advice advice) noexcept {
  static std::array<Pages, Block::slots> live;  // The caller's stack may be nearly full.
  std::size_t count = 0;
  for_each_bit(run, [&](int bed) {
    std::byte* end = slot(bed).whole().end();
    const std::size_t size = round_up(end - stack(bed).top + beds_[bed].image->live_size(), page_size);
    live[count++] = {end - size, size};
  });
  return advise_each({live.data(), count}, advice);
}

void Ward::discard_images(Block::Bits run) noexcept {
  for_each_bit(run, [&](int bed) {
    if (Image* image = std::exchange(beds_[bed].image, nullptr)) image->discard();
  });
}

}  // namespace ramie::detail
