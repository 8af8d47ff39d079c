// The Pollable of every descriptor number. The table grows without moving: each chunk is twice the size of
// the one before, and starts where that ends.

#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/events/pollable.hpp"
#include "runtime/os/sanitizer.hpp"

namespace ramie::detail {
namespace {

constexpr unsigned first_chunk_size = 64;
constinit std::array<Atomic<Pollable*>, 26> chunks{};

constexpr unsigned size_of_chunk(unsigned chunk) { return first_chunk_size << chunk; }
constexpr unsigned start_of_chunk(unsigned chunk) { return size_of_chunk(chunk) - first_chunk_size; }
constexpr unsigned chunk_of(unsigned number) { return std::bit_width(number / first_chunk_size + 1) - 1; }

}  // namespace

Pollable& Pollable::of(int fd) {
  const auto number = static_cast<unsigned>(fd);
  const unsigned chunk = chunk_of(number);
  Pollable* entries = chunks[chunk].load(acquire);
  if (entries == nullptr) [[unlikely]] {
    const sanitizer::Unseen unseen;
    // Not new[]: Valgrind takes a pointer past its element count for a leak.
    Pollable* fresh = std::allocator<Pollable>().allocate(size_of_chunk(chunk));
    std::uninitialized_default_construct_n(fresh, size_of_chunk(chunk));
    for (unsigned i = 0; i < size_of_chunk(chunk); ++i)
      fresh[i].fd_ = static_cast<int>(start_of_chunk(chunk) + i);
    if (chunks[chunk].compare_exchange_strong(entries, fresh, acq_rel)) {
      entries = fresh;
    } else {
      std::destroy_n(fresh, size_of_chunk(chunk));
      std::allocator<Pollable>().deallocate(fresh, size_of_chunk(chunk));
    }
  }
  return entries[number - start_of_chunk(chunk)];
}

Pollable* Pollable::find(int fd) noexcept {
  if (fd < 0) return nullptr;
  const auto number = static_cast<unsigned>(fd);
  const unsigned chunk = chunk_of(number);
  Pollable* entries = chunks[chunk].load(acquire);
  return entries != nullptr ? &entries[number - start_of_chunk(chunk)] : nullptr;
}

unsigned Pollable::highest_number() noexcept {
  unsigned chunk = chunks.size() - 1;
  while (chunk != 0 && chunks[chunk].load(acquire) == nullptr) --chunk;
  return start_of_chunk(chunk) + size_of_chunk(chunk) - 1;
}

void Pollable::forget_poller(Poller& poller) noexcept {
  for (unsigned chunk = 0; chunk < chunks.size(); ++chunk) {
    Pollable* entries = chunks[chunk].load(acquire);
    if (entries == nullptr) continue;
    for (Pollable& entry : std::span(entries, size_of_chunk(chunk))) {
      const std::lock_guard guard(entry.registration_lock_);
      if (std::erase(entry.pollers_, &poller) != 0) entry.latest_poller_.store(nullptr, relaxed);
    }
  }
}

}  // namespace ramie::detail
