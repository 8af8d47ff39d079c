#include "runtime/stack/wards.hpp"

#include <algorithm>
#include <bit>
#include <new>

namespace ramie::detail {
namespace {

/// A fiber is packed at the second visit of one wait.
constexpr auto visit_period = 400ms;

/// When this many of a ward's stacks are wanted in so short a time, the rest are unpacked with them.
constexpr int rush_size = 3;
constexpr auto rush_time = 2ms;

std::ptrdiff_t most_stretches() noexcept { return static_cast<std::ptrdiff_t>(mapping_limit() / 16); }

}  // namespace

bool Wards::admit(Waiter& tenant, Stack stack) noexcept {
  Place place = find(stack.top - 1);
  if (place.bed < 0) {
    try {
      const Slot slot = Slot::at(stack.top - 1);
      std::list<Entry> fresh;
      place = {fresh.emplace(fresh.end(), slot), slot.place_in_block()};
      index_.emplace(address_of(place.entry->ward.extent().end()), place.entry);
      all_packed_.splice(all_packed_.end(), fresh);
    } catch (const std::bad_alloc&) {
      return false;
    }
  }
  place.entry->ward.admit(place.bed, tenant, stack);
  ++tenants_;
  if (!place.entry->queued) requeue(place.entry, true);
  return true;
}

void Wards::discharge(Stack stack) noexcept {
  const auto [entry, bed] = find(stack.top - 1);
  entry->ward.discharge(bed);
  if (entry->ward.occupied() == 0) {
    index_.erase(address_of(entry->ward.extent().end()));
    (entry->queued ? queue_ : all_packed_).erase(entry);
  }
  Image::free_discarded();
  ++left_;
  if (--tenants_ == 0) memory_.close();
}

Wards::Place Wards::find(const void* address) noexcept {
  const auto found = index_.upper_bound(address_of(address));
  if (found == index_.end()) return {};
  return {found->second, found->second->ward.bed_at(address)};
}

void Wards::requeue(Position entry, bool queued) noexcept {
  std::list<Entry>& target = queued ? queue_ : all_packed_;
  target.splice(target.end(), entry->queued ? queue_ : all_packed_, entry);
  entry->queued = queued;
  entry->queued_at = real_now();
}

bool Wards::visit_is_due() const noexcept {
  return !queue_.empty() && real_now() - queue_.front().queued_at >= visit_period;
}

void Wards::visit_next(Surrender surrender) noexcept {
  Ward& ward = queue_.front().ward;
  Ward::StackPointers stack_pointers{};
  Block::Bits idle = 0;
  for_each_bit(ward.resident(), [&](int bed) {
    stack_pointers[bed] = surrender(ward.tenant(bed));
    // A fiber that waits inside a generator is on another stack.
    if (ward.bed_at(stack_pointers[bed]) == bed) idle |= Block::bit(bed);
  });
  while (idle != 0 && memory_.open()) {
    const Block::Bits run = ward.run_around(std::countr_zero(idle), idle);
    pack_run(ward, run, stack_pointers);
    idle &= ~run;
  }
  requeue(queue_.begin(), ward.resident() != 0);
  Image::free_discarded();
}

void Wards::pack_run(Ward& ward, Block::Bits run, const Ward::StackPointers& stack_pointers) noexcept {
  const int new_stretches = stretches_added_by(ward, run);
  if (new_stretches > 0 && stretches_ >= most_stretches() / 2) return;  // Unpacking needs the other half.
  ++changes_;
  if (!ward.pack(run, stack_pointers)) return;
  stretches_ += new_stretches;
  packed_ += std::popcount(run);
  packed_peak_ = std::max(packed_peak_, packed_);
}

void Wards::unpack(const void* address) noexcept {
  Place place = find(address);
  if (!place.is_packed()) return;
  Ward& ward = place.entry->ward;
  const Block::Bits wanted = in_a_rush(*place.entry) ? ward.packed() : Block::bit(place.bed);
  const std::byte* above = unpack_run(place.entry, ward.run_around(place.bed, wanted));

  // If that cut a stretch in two and there are no mappings for it, the upper part goes too.
  while (stretches_ > most_stretches() && is_sealed_by_protection(above)) {
    place = find(above);
    const Ward& next = place.entry->ward;
    above = unpack_run(place.entry, next.run_around(place.bed, next.packed()));
  }
}

bool Wards::in_a_rush(Entry& entry) noexcept {
  const TimePoint now = real_now();
  if (now - entry.rush_began > rush_time) {
    entry.rush_began = now;
    entry.rush = 0;
  }
  return ++entry.rush >= rush_size;
}

const std::byte* Wards::unpack_run(Position entry, Block::Bits run) noexcept {
  ++changes_;
  entry->ward.unpack(run, memory_);
  stretches_ -= stretches_added_by(entry->ward, run);
  packed_ -= std::popcount(run);
  unpacked_ += std::popcount(run);
  if (!entry->queued) requeue(entry, true);
  return entry->ward.pages(run).end();
}

int Wards::stretches_added_by(const Ward& ward, Block::Bits run) noexcept {
  if (ward.guard_kind(run) != GuardKind::moving) return 0;
  const Pages pages = ward.pages(run);
  return 1 - int{is_sealed_by_protection(pages.begin - 1)} - int{is_sealed_by_protection(pages.end())};
}

bool Wards::is_sealed_by_protection(const void* address) noexcept {
  const Place place = find(address);
  return place.is_packed() && place.entry->ward.guard_kind(Block::bit(place.bed)) == GuardKind::moving;
}

bool Wards::crowd_has_left(std::size_t count) noexcept {
  if (std::min(left_, unpacked_) < count) return false;
  left_ = unpacked_ = 0;
  return true;
}

bool Wards::tidy() noexcept {
  constexpr std::size_t worth_trimming = 1'000;
  Image::free_discarded();
  const bool shrunk = packed_peak_ >= 2 * packed_ + worth_trimming;
  if (shrunk) packed_peak_ = packed_;
  return shrunk;
}

}  // namespace ramie::detail
