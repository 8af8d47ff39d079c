#include "runtime/stack/pages.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <charconv>

#include "runtime/os/syscall.hpp"
#include "runtime/os/valgrind.hpp"

namespace ramie::detail {
namespace {

Pages map_at(Pages wanted, int placement) noexcept {
  const long address =
      system_call(SYS_mmap, wanted.begin, wanted.size, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | placement, -1, 0);
  if (address < 0) return {};
  const Pages pages{reinterpret_cast<std::byte*>(address), wanted.size};  // NOLINT(*-int-to-ptr)
  advise(pages, Advice::no_huge_pages);
  return pages;
}

/// False before Linux 6.15, and under Docker's default filter.
bool advise_at_once(std::span<const Pages> list, Advice advice) noexcept {
  constexpr long process_madvise = 440;
  constexpr int own_pidfd = -10'000;
  static std::atomic<bool> refused{false};
  if (refused.load(std::memory_order_relaxed) || under_valgrind()) return false;

  long total = 0;
  for (const Pages& pages : list) total += static_cast<long>(pages.size);
  const long done = system_call(process_madvise, own_pidfd, list.data(), list.size(), advice, 0);
  if (done < 0 && done != -ENOMEM && done != -EINTR) refused.store(true, std::memory_order_relaxed);
  return done == total;
}

}  // namespace

Pages map_pages(std::size_t size) noexcept { return map_at({nullptr, size}, 0); }

void unmap_pages(Pages pages) noexcept { system_call(SYS_munmap, pages.begin, pages.size); }

bool reset_pages(Pages pages) noexcept { return map_at(pages, MAP_FIXED).size != 0; }

bool protect(Pages pages, Access access) noexcept {
  return system_call(SYS_mprotect, pages.begin, pages.size, access) == 0;
}

bool advise(Pages pages, Advice advice) noexcept {
  return system_call(SYS_madvise, pages.begin, pages.size, advice) == 0;
}

bool advise_each(std::span<const Pages> list, Advice advice) noexcept {
  if (list.size() > 1 && advise_at_once(list, advice)) return true;
  for (const Pages& pages : list) {
    if (!advise(pages, advice)) return false;
  }
  return true;
}

std::size_t address_space_limit() noexcept {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  system_call(SYS_getrlimit, RLIMIT_AS, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

std::size_t mapping_limit() noexcept {
  static std::atomic<std::size_t> known{0};
  std::size_t limit = known.load(std::memory_order_relaxed);
  if (limit != 0) return limit;

  limit = 65'530;  // The kernel's default.
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/sys/vm/max_map_count", O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    char text[24] = {};
    system_call(SYS_read, file, text, sizeof text);
    system_call(SYS_close, file);
    std::from_chars(text, text + sizeof text, limit);
  }
  known.store(limit, std::memory_order_relaxed);
  return limit;
}

}  // namespace ramie::detail
