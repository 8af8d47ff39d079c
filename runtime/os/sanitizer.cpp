#include "runtime/os/sanitizer.hpp"

#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/os/syscall.hpp"
#include "runtime/os/time.hpp"
#include "runtime/os/valgrind.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, std::size_t* size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
[[gnu::weak]] void* __asan_get_current_fake_stack();
[[gnu::weak]] void __lsan_register_root_region(const void* begin, std::size_t size);
[[gnu::weak]] void __lsan_unregister_root_region(const void* begin, std::size_t size);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_set_fiber_name(void* fiber, const char* name);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreSyncBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreSyncEnd(const char* file, int line);
[[gnu::weak]] void AnnotateBenignRaceSized(const char* file, int line, const volatile void* address,
                                           std::size_t size, const char* why);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace ramie::detail {

void (*const tsan_release)(void*) = __tsan_release;
void (*const tsan_acquire)(void*) = __tsan_acquire;

namespace sanitizer {
namespace {

using Bytes = std::span<const std::byte>;

bool has_asan() noexcept { return __asan_unpoison_memory_region != nullptr; }
bool has_lsan() noexcept { return __lsan_register_root_region != nullptr; }

#ifdef RAMIE_SANITIZE_RUNTIME
bool checks_fibers() noexcept { return false; }
#else
bool checks_fibers() noexcept { return has_tsan(); }
#endif

void add_root(Bytes bytes) noexcept {
  if (has_lsan()) __lsan_register_root_region(bytes.data(), bytes.size());
}

void remove_root(Bytes bytes) noexcept {
  if (has_lsan() && !bytes.empty()) __lsan_unregister_root_region(bytes.data(), bytes.size());
}

/// When AddressSanitizer looks for uses after return it keeps locals in a fake stack: a page, flags, and
/// eleven arrays of frames, each about as large as the real stack.
void add_fake_stack_root(Flow& flow) noexcept {
  const auto* fake_stack = static_cast<const std::byte*>(__asan_get_current_fake_stack());
  if (fake_stack == nullptr) return;
  const std::size_t array = std::clamp<std::size_t>(std::bit_ceil(flow.stack_root.size()), 1 << 16, 1 << 20);
  flow.fake_stack_root = {fake_stack, 4096 + array / 32 + 11 * array};
  add_root(flow.fake_stack_root);
}

/// Mapping the pages afresh is the one way to make ThreadSanitizer forget their last user.
void forget_accesses(std::uintptr_t begin, std::uintptr_t end) noexcept {
  constexpr std::uintptr_t page_mask = 4095;
  auto* pages = reinterpret_cast<void*>(begin & ~page_mask);  // NOLINT(*-int-to-ptr)
  const std::size_t size = ((end + page_mask) & ~page_mask) - (begin & ~page_mask);
  constexpr int flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
  const Unseen unseen;
  if (mmap(pages, size, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED) {
    system_call(SYS_madvise, pages, size, MADV_NOHUGEPAGE);
  }
}

/// The fibers on one thread take turns at its `thread_local` variables and its `errno`.
void excuse_thread_locals() noexcept {
  const auto excuse = [](dl_phdr_info* module, std::size_t, void*) {
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || module->dlpi_tls_data == nullptr) continue;
      AnnotateBenignRaceSized("", 0, module->dlpi_tls_data, segment.p_memsz, "a worker's thread_local");
    }
    return 0;
  };
  dl_iterate_phdr(excuse, nullptr);
}

}  // namespace

bool active() noexcept { return has_asan() || has_lsan() || has_tsan() || under_memcheck(); }

std::size_t own_threads() noexcept { return has_tsan() ? 1 : 0; }

void open(Flow& flow, std::byte* top, std::size_t size) noexcept {
  flow = {.bottom = top - size, .size = size, .stack_root = {top - size, size}};
  add_root(flow.stack_root);
  const auto end = reinterpret_cast<std::uintptr_t>(top);
  flow.valgrind_id = ask_valgrind(ValgrindRequest::register_stack, end - size, end - 1);
  ask_valgrind(ValgrindRequest::make_undefined, end - size, size);
  if (checks_fibers()) forget_accesses(end - size, end);
  if (has_tsan()) flow.tsan_fiber = flow.own_tsan_fiber = __tsan_create_fiber(0);
}

void set_name(Flow& flow, const char* name) noexcept {
  if (__tsan_set_fiber_name != nullptr) __tsan_set_fiber_name(flow.own_tsan_fiber, name);
}

void close(Flow& flow) noexcept {
  // The frames that made the last jump never returned, so their red zones are still poisoned.
  constexpr std::size_t last_frames = 4096;
  if (has_asan()) __asan_unpoison_memory_region(flow.stack_root.last(last_frames).data(), last_frames);
  if (has_tsan()) __tsan_destroy_fiber(flow.own_tsan_fiber);
  remove_root(flow.stack_root);
  remove_root(flow.fake_stack_root);
  ask_valgrind(ValgrindRequest::deregister_stack, flow.valgrind_id);
}

void leave(Flow* from, Flow& to) noexcept {
  if (has_asan())
    __sanitizer_start_switch_fiber(from != nullptr ? &from->fake_stack : nullptr, to.bottom, to.size);
  if (!has_tsan()) return;

  run_held_signal_handlers();  // They would leave with the flow.
  constexpr unsigned no_sync = 1;
  const bool by_scheduler = to.runtime != nullptr || (from != nullptr && from->runtime != nullptr);
  if (to.runtime != nullptr && checks_fibers()) happens_before(to.runtime);
  if (from != nullptr) from->tsan_fiber = __tsan_get_current_fiber();
  __tsan_switch_to_fiber(to.tsan_fiber, by_scheduler && checks_fibers() ? no_sync : 0);
}

void arrive(Flow& self, Flow* from) noexcept {
  Flow ended;
  if (from == nullptr) from = &ended;
  if (has_asan()) __sanitizer_finish_switch_fiber(self.fake_stack, &from->bottom, &from->size);
  if (has_asan() && !self.stack_root.empty() && self.fake_stack_root.empty()) add_fake_stack_root(self);
  if (checks_fibers()) happens_after(&self);
}

void add_records(const void* begin, std::size_t size) noexcept {
  add_root({static_cast<const std::byte*>(begin), size});
  if (checks_fibers()) AnnotateBenignRaceSized("", 0, begin, size, "fiber records");
}

void remove_records(const void* begin, std::size_t size) noexcept {
  remove_root({static_cast<const std::byte*>(begin), size});
}

void run_held_signal_handlers() noexcept {
  if (has_tsan()) real_now();
}

// Ignoring writes ignores reads too.
void Unseen::hide() noexcept {
  if (!checks_fibers()) return;
  AnnotateIgnoreWritesBegin("", 0);
  AnnotateIgnoreSyncBegin("", 0);
}

void Unseen::reveal() noexcept {
  if (!checks_fibers()) return;
  AnnotateIgnoreSyncEnd("", 0);
  AnnotateIgnoreWritesEnd("", 0);
}

Home::Home(Flow& flow, const void* runtime) noexcept : runtime_(runtime) {
  flow.runtime = runtime;
  Unseen::begin();
  if (checks_fibers()) excuse_thread_locals();
}

Home::~Home() {
  Unseen::end();
  happens_after(runtime_);
}

}  // namespace sanitizer
}  // namespace ramie::detail
