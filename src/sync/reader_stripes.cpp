#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>

#include <ramie/detail/reader_stripes.hpp>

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

unsigned ReaderStripes::index() noexcept {
  return static_cast<unsigned>(sched_getcpu()) & (stripe_count() - 1);
}

void ReaderStripes::open() noexcept {
  if (open_.load(relaxed)) return;
  if (stripes_ == nullptr) stripes_ = new (std::nothrow) Stripe[stripe_count()];
  if (stripes_ == nullptr) return;
  for (unsigned i = 0; i < stripe_count(); ++i) stripes_[i].count.store(0, release);
  open_.store(true, release);
}

std::int64_t ReaderStripes::close() noexcept {
  if (!open_.load(relaxed)) return 0;
  open_.store(false, relaxed);
  std::int64_t readers = 0;
  for (unsigned i = 0; i < stripe_count(); ++i) readers += stripes_[i].count.exchange(closed, acquire);
  return readers;
}

}  // namespace ramie::detail
