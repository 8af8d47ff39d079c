#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>

#include <ramie/detail/reader_count.hpp>

namespace ramie::detail {

namespace {

// A writer visits every stripe, so on larger machines CPUs share them.
constexpr long max_stripes = 16;

/// A power of two.
unsigned stripe_count() noexcept {
  static const unsigned count =
      std::bit_ceil(static_cast<unsigned>(std::clamp(sysconf(_SC_NPROCESSORS_CONF), 1L, max_stripes)));
  return count;
}

}  // namespace

unsigned ReaderCount::stripe_index() noexcept {
  return static_cast<unsigned>(sched_getcpu()) & (stripe_count() - 1);
}

void ReaderCount::add_stripes() noexcept {
  if (!striped()) stripes_.store(new (std::nothrow) Stripe[stripe_count()], release);
}

std::int64_t ReaderCount::close() noexcept {
  std::int64_t readers = first_.exchange(closed, acquire);
  if (Stripe* stripes = stripes_.load(relaxed)) {
    for (unsigned i = 0; i < stripe_count(); ++i) readers += stripes[i].count.exchange(closed, acquire);
  }
  return readers;
}

void ReaderCount::open(std::int64_t readers) noexcept {
  if (Stripe* stripes = stripes_.load(relaxed)) {
    for (unsigned i = 0; i < stripe_count(); ++i) stripes[i].count.store(0, release);
  }
  first_.store(readers, release);
}

}  // namespace ramie::detail
