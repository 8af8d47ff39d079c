#include "runtime/os/sanitizer.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void __tsan_acquire(void* address);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ramie::detail::sanitizer {
namespace {

bool has_asan() noexcept { return __asan_unpoison_memory_region != nullptr; }
bool has_tsan() noexcept { return __tsan_create_fiber != nullptr; }

}  // namespace

bool active() noexcept { return has_asan() || has_tsan(); }

std::size_t own_threads() noexcept { return has_tsan() ? 1 : 0; }

void open(Flow& flow, std::byte* top, std::size_t size) noexcept {
  flow = {top - size, size};
  if (has_tsan()) flow.tsan_fiber = __tsan_create_fiber(0);
}

void close(Flow& flow) noexcept {
  // The frames that made the last jump never returned, so their red zones are still poisoned.
  constexpr std::size_t last_frames = 4096;
  const std::byte* top = static_cast<const std::byte*>(flow.bottom) + flow.size;
  if (has_asan()) __asan_unpoison_memory_region(top - last_frames, last_frames);
  if (has_tsan()) __tsan_destroy_fiber(flow.tsan_fiber);
}

void leave(Flow* from, Flow& to) noexcept {
  if (has_asan())
    __sanitizer_start_switch_fiber(from != nullptr ? &from->fake_stack : nullptr, to.bottom, to.size);
  if (has_tsan()) {
    if (from != nullptr) from->tsan_fiber = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to.tsan_fiber, 0);
  }
}

void arrive(Flow& self, Flow* from) noexcept {
  Flow ended;
  if (from == nullptr) from = &ended;
  if (has_asan()) __sanitizer_finish_switch_fiber(self.fake_stack, &from->bottom, &from->size);
}

void happens_before(void* address) noexcept {
  if (has_tsan()) __tsan_release(address);
}

void happens_after(void* address) noexcept {
  if (has_tsan()) __tsan_acquire(address);
}

}  // namespace ramie::detail::sanitizer
