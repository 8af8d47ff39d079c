// A channel's memory lasts until it has no handle, no waiter and no hold.

#include <cstddef>
#include <new>
#include <stdexcept>
#include <string>

#include <ramie/detail/chan_core.hpp>

namespace ramie::detail {
namespace {

constexpr std::size_t largest_buffer = std::size_t{1} << 39;  // Sanitizers abort on a request for more.

bool is_over_aligned(const ChanLayout& layout) { return layout.alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__; }

[[noreturn]] void refuse(const ChanLayout& layout, std::size_t capacity) {
  if (const auto given = static_cast<std::ptrdiff_t>(capacity); given < 0) {
    throw std::invalid_argument("a channel's capacity cannot be " + std::to_string(given) +
                                ": give 0 for no buffer, or the most values it should hold");
  }
  throw std::length_error("no memory for a channel's capacity of " + std::to_string(capacity) +
                          " values of " + std::to_string(layout.value_size) +
                          " bytes: choose a smaller capacity");
}

}  // namespace

void* allocate_channel(const ChanLayout& layout, std::size_t capacity) {
  std::size_t buffer = 0;
  if (__builtin_mul_overflow(capacity, layout.value_size, &buffer) || buffer > largest_buffer) {
    refuse(layout, capacity);
  }
  const std::size_t bytes = layout.header_size + buffer;
  try {
    return is_over_aligned(layout) ? ::operator new(bytes, std::align_val_t{layout.alignment})
                                   : ::operator new(bytes);
  } catch (const std::bad_alloc&) {
    if (capacity == 0) throw;
    refuse(layout, capacity);
  }
}

void free_channel(const ChanLayout& layout, void* memory) noexcept {
  // Not a conditional expression, of which Clang 19 would evaluate both arms.
  if (is_over_aligned(layout)) return ::operator delete(memory, std::align_val_t{layout.alignment});
  ::operator delete(memory);
}

void ChanCore::leave(Locked& locked) noexcept {
  const bool abandoned = orphaned_ && holds_ == 0 && senders_.unused() && receivers_.unused();
  locked.unlock();
  if (abandoned) destroy();
}

void ChanCore::orphan() noexcept {
  Locked locked(lock_);
  orphaned_ = true;
  leave(locked);
}

void ChanCore::let_go() noexcept {
  Locked locked(lock_);
  --holds_;
  leave(locked);
}

}  // namespace ramie::detail
