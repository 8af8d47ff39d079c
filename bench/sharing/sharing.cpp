// Counts writes to shared cache lines without hardware counters. It gives each thread an imaginary cache of
// its own, as if each had a core, and counts the copies that writes take out of the other threads' caches.
// The accesses of libc, the kernel and inline assembly are not seen.

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdio>

namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// A bit for each thread. Past 64 threads, some share one.
using Threads = std::uint64_t;

/// Races between threads can lose or add a count, which a sum over millions of accesses does not feel.
struct Line {
  std::atomic<std::uintptr_t> number;
  std::atomic<Threads> holders;
};

constexpr int index_bits = 20;
std::array<Line, std::size_t{1} << index_bits> lines;
std::atomic<unsigned> thread_count;
std::atomic<long> invalidations;

Threads this_thread() noexcept {
  static constinit thread_local Threads self = 0;
  if (self == 0) self = Threads{1} << thread_count.fetch_add(1, relaxed) % 64;
  return self;
}

Line& line_of(std::uintptr_t address) noexcept {
  const std::uintptr_t number = address / 64;
  Line& line = lines[(number ^ number >> index_bits) % lines.size()];
  if (line.number.load(relaxed) != number) {
    line.number.store(number, relaxed);
    line.holders.store(0, relaxed);
  }
  return line;
}

void note_load(std::uintptr_t address) noexcept {
  std::atomic<Threads>& holders = line_of(address).holders;
  if ((holders.load(relaxed) & this_thread()) == 0) holders.fetch_or(this_thread(), relaxed);
}

void note_store(std::uintptr_t address) noexcept {
  std::atomic<Threads>& holders = line_of(address).holders;
  if (holders.load(relaxed) == this_thread()) return;
  if (const Threads others = holders.exchange(this_thread(), relaxed) & ~this_thread())
    invalidations.fetch_add(std::popcount(others), relaxed);
}

[[gnu::destructor]] void report() { std::printf("invalidations=%ld\n", invalidations.load()); }

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#define BENCH_NOTE_ACCESSES(size)                                                             \
  extern "C" void __asan_load##size##_noabort(std::uintptr_t address) { note_load(address); } \
  extern "C" void __asan_store##size##_noabort(std::uintptr_t address) { note_store(address); }

BENCH_NOTE_ACCESSES(1)
BENCH_NOTE_ACCESSES(2)
BENCH_NOTE_ACCESSES(4)
BENCH_NOTE_ACCESSES(8)
BENCH_NOTE_ACCESSES(16)
BENCH_NOTE_ACCESSES(N)  // Only its first line.

extern "C" void __asan_handle_no_return() {}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
