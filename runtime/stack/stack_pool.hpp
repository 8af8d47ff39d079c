#pragma once

// Guarded stacks of one size, shared by the whole process. Address space is promised by reserve(), so that
// take() cannot fail; memory is paid for by the page touched.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/stack/guard.hpp"
#include "runtime/stack/slab.hpp"
#include "runtime/stack/stack.hpp"

namespace ramie::detail {

class StackPool {
 public:
  /// The pool whose stacks have at least `size` usable bytes. Pools are never destroyed.
  static StackPool& of(std::size_t size);

  /// About every 250 ms, from any runtime's monitor: gives idle memory back. True while more may follow.
  static bool trim_all(TimePoint stop_at) noexcept;

  /// Gives back the memory of every free stack, however lately it was used.
  static void wipe_all() noexcept;

  /// When a runtime has shut down: unmaps whatever is neither in use nor reserved.
  static void release_all() noexcept;

  /// Over all pools: the stacks that are out, their usable bytes, and the memory that all stacks occupy.
  struct Usage {
    std::size_t stacks = 0;
    std::size_t bytes = 0;
    std::size_t resident = 0;
  };
  static Usage usage();

  [[nodiscard]] std::size_t stack_size() const noexcept { return size_; }

  /// Promises room for `count` more stacks. False if the system refuses the address space.
  bool reserve(std::size_t count) noexcept;
  void unreserve(std::size_t count) noexcept;

  /// Fills `stacks`. The caller never holds more than it has reserved.
  void take(std::span<Stack> stacks) noexcept;
  void give(std::span<const Stack> stacks) noexcept;

 private:
  explicit StackPool(std::size_t size) : size_(size), layout_(SlotLayout::for_stack(size)) {}

  /// Every pool, newest first.
  static StackPool* first() noexcept;

  // Each of these needs the pools' lock.
  bool grow(std::size_t missing) noexcept;
  bool add_slab(std::size_t slots, std::size_t spare) noexcept;
  void take_out(Block& block, Block::Bits slots) noexcept;
  void put_back(Block& block, Block::Bits slots) noexcept;
  /// Lets the lock go during its system calls.
  void wipe(Block& block, Block::Bits slots) noexcept;

  // Each of these takes it.
  std::size_t take_some(std::span<Stack> stacks) noexcept;
  bool sweep(TimePoint stop_at) noexcept;
  void wipe_free_stacks() noexcept;
  std::unique_ptr<Slab> detach_unneeded_slab(bool (*may_go)(Slab&)) noexcept;
  void unmap_unneeded_slabs(bool (*may_go)(Slab&)) noexcept;

  const std::size_t size_;
  const SlotLayout layout_;
  /// Fixed once the pool is published.
  StackPool* next_ = nullptr;

  // Guarded by the pools' lock.
  std::vector<std::unique_ptr<Slab>> slabs_;
  /// The blocks that have a free slot. The one that regained it last, and so is warmest, comes first.
  BlockList with_room_;
  std::size_t capacity_ = 0;
  std::size_t reserved_ = 0;
  /// The slab at which the last sweep ran out of time.
  std::size_t sweep_from_ = 0;
};

}  // namespace ramie::detail
