#pragma once

// Every compact stack in the process. A ward with a resident stack waits in a queue for its next visit, so
// the work of packing grows with the fibers that have run lately, not with those that sleep. Every call needs
// the packing lock.

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>

#include "runtime/stack/ward.hpp"

namespace ramie::detail {

class Wards {
 public:
  /// Asked at each visit. Gives the stack pointer of a tenant that will not run before it calls unpack(), or
  /// null to stay resident.
  using Surrender = const std::byte* (*)(Waiter& tenant) noexcept;

  /// False if there is no memory; the stack then is never packed.
  bool admit(Waiter& tenant, Stack stack) noexcept;
  /// For a resident stack.
  void discharge(Stack stack) noexcept;

  /// Brings back the stack that holds `address`, if it is packed. Safe in a signal handler.
  void unpack(const void* address) noexcept;

  /// Of the ward that has waited longest.
  [[nodiscard]] bool visit_is_due() const noexcept;
  void visit_next(Surrender surrender) noexcept;

  /// True, once, for every `count` tenants that have left soon after as many were unpacked.
  bool crowd_has_left(std::size_t count) noexcept;

  /// Frees what unpacking left behind. True if so much has gone that the heap is worth trimming.
  bool tidy() noexcept;

  [[nodiscard]] std::size_t resident() const noexcept { return tenants_ - packed_; }
  /// Grows whenever some stack's pages have been inaccessible for a moment.
  [[nodiscard]] std::uint64_t changes() const noexcept { return changes_; }

 private:
  struct Entry {
    explicit Entry(Slot slot) noexcept : ward(slot) {}

    Ward ward;
    bool queued = false;
    TimePoint queued_at{};
    TimePoint rush_began{};
    int rush = 0;
  };
  using Position = std::list<Entry>::iterator;
  using Index = std::map<std::uintptr_t, Position>;

  struct Place {
    Position entry;
    int bed = -1;

    [[nodiscard]] bool is_packed() const noexcept {
      return bed >= 0 && (entry->ward.packed() & Block::bit(bed)) != 0;
    }
  };

  Place find(const void* address) noexcept;
  void requeue(Position entry, bool queued) noexcept;
  void pack_run(Ward& ward, Block::Bits run, const Ward::StackPointers& stack_pointers) noexcept;
  /// Gives the end of its pages.
  const std::byte* unpack_run(Position entry, Block::Bits run) noexcept;
  /// How sealing `run` changes the number of stretches.
  int stretches_added_by(const Ward& ward, Block::Bits run) noexcept;
  bool is_sealed_by_protection(const void* address) noexcept;
  static bool in_a_rush(Entry& entry) noexcept;

  std::list<Entry> queue_;
  std::list<Entry> all_packed_;
  /// By the end of the ward's block.
  Index index_;
  OwnMemory memory_;
  std::size_t tenants_ = 0;
  std::size_t packed_ = 0;
  std::size_t packed_peak_ = 0;
  std::size_t unpacked_ = 0;
  std::size_t left_ = 0;
  /// Stretches of stacks with moving guards that are sealed by protection. Each costs two mappings.
  std::ptrdiff_t stretches_ = 0;
  std::uint64_t changes_ = 0;
};

}  // namespace ramie::detail
