#include "runtime/os/fatal.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <cstdlib>

#include "runtime/os/syscall.hpp"

namespace ramie::detail {

void report(std::string_view message) noexcept {
  const auto part = [](std::string_view text) { return iovec{const_cast<char*>(text.data()), text.size()}; };
  const iovec parts[] = {part("ramie: "), part(message), part("\n")};
  system_call(SYS_writev, STDERR_FILENO, parts, 3);
}

void fatal(std::string_view message) noexcept {
  report(message);
  std::abort();
}

}  // namespace ramie::detail
