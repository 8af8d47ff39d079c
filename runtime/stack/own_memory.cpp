#include "runtime/stack/own_memory.hpp"

#include <fcntl.h>

#include "runtime/os/syscall.hpp"
#include "runtime/stack/pages.hpp"

namespace ramie::detail {

bool OwnMemory::open() noexcept {
  const long process = system_call(SYS_getpid);
  if (file_ >= 0 && process_ == process) return true;
  process_ = process;
  file_ = system_call(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
  if (file_ < 0) return false;

  const Pages page = map_pages(page_size);
  const std::byte probe[1] = {};
  const bool works = page.size != 0 && protect(page, Access::none) && write(page.begin, probe);
  unmap_pages(page);
  if (!works) close();
  return works;
}

void OwnMemory::close() noexcept {
  if (file_ >= 0 && process_ == system_call(SYS_getpid)) system_call(SYS_close, file_);
  file_ = -1;
}

// NOLINTNEXTLINE(*-member-function-const)
bool OwnMemory::write(std::byte* target, std::span<const std::byte> bytes) noexcept {
  return system_call(SYS_pwrite64, file_, bytes.data(), bytes.size(), target) ==
         static_cast<long>(bytes.size());
}

}  // namespace ramie::detail
