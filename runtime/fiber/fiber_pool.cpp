#include "runtime/fiber/fiber_pool.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>
#include <utility>

#include "runtime/fiber/debugger_map.hpp"

namespace ramie::detail {

FiberPool& FiberPool::instance() {
  // Never destroyed: workers go on running while exit() runs the static destructors.
  static FiberPool& pool = []() -> FiberPool& {
    const auto unlock = [] { instance().lock_.unlock(); };
    pthread_atfork([] { instance().lock_.lock(); }, unlock, unlock);
    auto* created = new FiberPool;
    publish_debugger_map(&created->slabs_, offsetof(Slab, built));
    return *created;
  }();
  return pool;
}

FiberPool::Slab& FiberPool::Slab::of(Fiber& fiber) noexcept {
  return *reinterpret_cast<Slab*>(reinterpret_cast<std::uintptr_t>(&fiber) & ~(bytes - 1));
}

bool FiberPool::add_slab() noexcept {
  try {
    if (slabs_.size() == slabs_.capacity()) slabs_.reserve(2 * slabs_.size() + 1);
    open_.reserve(slabs_.capacity());
  } catch (const std::bad_alloc&) {
    return false;
  }
  void* mapping = mmap(nullptr, 2 * Slab::bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return false;
  const std::size_t lead = -reinterpret_cast<std::uintptr_t>(mapping) % Slab::bytes;
  std::byte* start = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) munmap(mapping, lead);
  munmap(start + Slab::bytes, Slab::bytes - lead);
  // A small program pays only for the records it uses; a large one saves 511 page faults a slab.
  madvise(start, Slab::bytes, slabs_.empty() ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
  sanitizer::add_records(start, Slab::bytes);
  slabs_.push_back(new (start) Slab);
  open_.push_back(slabs_.back());
  return true;
}

std::size_t FiberPool::take(std::span<Fiber*> records) noexcept {
  const std::lock_guard guard(lock_);
  std::size_t count = 0;
  while (count < records.size() && (!open_.empty() || add_slab())) {
    Slab& slab = *open_.back();
    if (slab.free != nullptr) {
      records[count++] = std::exchange(slab.free, slab.free->next);
    } else {
      records[count++] = new (slab.records().data() + slab.built) Fiber;
      ++slab.built;
    }
    slab.idle = false;
    if (++slab.taken == Slab::capacity) open_.pop_back();
  }
  return count;
}

void FiberPool::give(std::span<Fiber* const> records) noexcept {
  const std::lock_guard guard(lock_);
  for (Fiber* record : records) {
    Slab& slab = Slab::of(*record);
    record->next = std::exchange(slab.free, record);
    if (slab.taken-- == Slab::capacity) open_.push_back(&slab);
  }
}

void FiberPool::unmap_if(bool (*condition)(const Slab&)) noexcept {
  std::erase_if(open_, [&](const Slab* slab) { return condition(*slab); });
  std::erase_if(slabs_, [&](Slab* slab) {
    if (!condition(*slab)) return false;
    sanitizer::remove_records(slab, Slab::bytes);
    munmap(slab, Slab::bytes);
    return true;
  });
}

bool FiberPool::trim() noexcept {
  const std::lock_guard guard(lock_);
  unmap_if([](const Slab& slab) { return slab.idle; });
  bool more = false;
  for (Slab* slab : open_) more |= slab->idle = slab->taken == 0;
  return more;
}

void FiberPool::release_all() noexcept {
  const std::lock_guard guard(lock_);
  unmap_if([](const Slab& slab) { return slab.taken == 0; });
}

}  // namespace ramie::detail
