#include "runtime/stack/guard.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <string>
#include <string_view>

#include "runtime/os/fatal.hpp"
#include "runtime/os/syscall.hpp"
#include "runtime/os/valgrind.hpp"

namespace ramie::detail {
namespace {

std::atomic<std::size_t> protected_guards{0};

bool markers_allowed() {
  const char* setting = std::getenv("RAMIE_GUARDS");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view way = setting != nullptr ? setting : "";
  if (way == "mprotect") return false;
  if (!way.empty() && way != "auto") {
    report("RAMIE_GUARDS is \"" + std::string(way) + "\", but must be auto or mprotect; using auto");
  }
  return true;
}

/// An emulator may accept the advice and ignore it, so this asks the kernel to read a marked page.
bool probe_markers() noexcept {
  if (under_valgrind()) return false;  // It takes a marked page for readable, and dies of reading it.
  const Pages page = map_pages(page_size);
  if (page.size == 0) return false;
  const bool work =
      advise(page, Advice::install_markers) && system_call(SYS_access, page.begin, F_OK) == -EFAULT;
  unmap_pages(page);
  return work;
}

}  // namespace

bool guard_markers_work() noexcept {
  static const bool work = markers_allowed() && probe_markers();
  return work;
}

bool install_marker_guards(std::span<const Pages> guards) noexcept {
  // They can still fail after the probe: mlockall() forbids them.
  return guard_markers_work() && advise_each(guards, Advice::install_markers);
}

bool install_protected_guard(Pages guard) noexcept {
  const std::size_t share = mapping_limit() / 6;  // A third of the mappings.
  if (protected_guards.load(std::memory_order_relaxed) >= share || !protect(guard, Access::none))
    return false;
  protected_guards.fetch_add(1, std::memory_order_relaxed);
  return true;
}

void forget_protected_guards(std::size_t count) noexcept {
  protected_guards.fetch_sub(count, std::memory_order_relaxed);
}

}  // namespace ramie::detail
