#pragma once

// A ward is the compact fibers whose stacks lie in one block. Neighbours are packed and unpacked as one run
// of pages, which spreads the cost of the system calls. Every call needs the packing lock.
//
// Another thread may touch a stack at any moment. It sees the right bytes or it faults, and the handler of
// the fault waits for the lock and unpacks:
//
//   pack     read-only; copy out; seal, which frees the pages
//   unpack   no access; remove the markers; write the bytes through OwnMemory; read-write
//
// A stack is sealed by guard markers where it has a marker guard, and otherwise by staying inaccessible.

#include <array>
#include <cstddef>

#include <ramie/detail/waiter.hpp>

#include "runtime/stack/image.hpp"
#include "runtime/stack/own_memory.hpp"
#include "runtime/stack/slab.hpp"

namespace ramie::detail {

class Ward {
 public:
  /// Where each stack's live bytes start.
  using StackPointers = std::array<const std::byte*, Block::slots>;

  explicit Ward(Slot any) noexcept : slab_(*any.slab), block_(any.block()) {}

  /// The block's addresses, and the bed that holds one of them or else -1.
  [[nodiscard]] Pages extent() const noexcept;
  [[nodiscard]] int bed_at(const void* address) const noexcept;

  void admit(int bed, Waiter& tenant, Stack stack) noexcept;
  void discharge(int bed) noexcept { occupied_ &= ~Block::bit(bed); }

  [[nodiscard]] Block::Bits occupied() const noexcept { return occupied_; }
  [[nodiscard]] Block::Bits packed() const noexcept { return packed_; }
  [[nodiscard]] Block::Bits resident() const noexcept { return occupied_ & ~packed_; }
  [[nodiscard]] Waiter& tenant(int bed) const noexcept { return *beds_[bed].tenant; }

  /// The longest run of `beds` that includes `bed` and can be handled as one.
  [[nodiscard]] Block::Bits run_around(int bed, Block::Bits beds) const noexcept;
  [[nodiscard]] GuardKind guard_kind(Block::Bits run) const noexcept;
  [[nodiscard]] Pages pages(Block::Bits run) const noexcept;

  /// Nothing may run on these stacks until unpack(). False, with nothing changed, if the system refuses.
  bool pack(Block::Bits run, const StackPointers& stack_pointers) noexcept;

  /// Safe in a signal handler. Ends the process if the system refuses.
  void unpack(Block::Bits run, OwnMemory& memory) noexcept;

 private:
  struct Bed {
    Waiter* tenant = nullptr;
    Image* image = nullptr;
  };

  [[nodiscard]] Slot slot(int bed) const noexcept { return slab_.slot(block_, bed); }
  [[nodiscard]] Stack stack(int bed) const noexcept { return slot(bed).stack(guard_kind(Block::bit(bed))); }
  bool copy_out(Block::Bits run, const StackPointers& stack_pointers) noexcept;
  bool seal(Block::Bits run) noexcept;
  bool advise_live_pages(Block::Bits run, Advice advice) noexcept;
  void discard_images(Block::Bits run) noexcept;

  Slab& slab_;
  const Block& block_;
  Block::Bits occupied_ = 0;
  Block::Bits packed_ = 0;
  Block::Bits markers_ = 0;
  Block::Bits moving_guards_ = 0;
  std::array<Bed, Block::slots> beds_{};
};

}  // namespace ramie::detail
