#include "runtime/os/fatal.hpp"
#include "src/hooks/call.hpp"

using namespace ramie::detail;

/// The linker is told to look for this name, so that it takes every hook out of a static library. It would
/// leave out those that only shared libraries call, and those that a sanitizer defines.
extern "C" [[gnu::constructor, gnu::visibility("default")]] void ramie_link_hooks() noexcept {
  hooks::link_closing();
  hooks::link_connections();
  hooks::link_lookups();
  hooks::link_polling();
  hooks::link_read_write();
  hooks::link_send_recv();
  hooks::link_sleeps();
  hooks::link_thread_waits();

  if (is_interposed("poll")) {
    hooks_linked.store(true, relaxed);
  } else {
    report(
        "ramie::hooks is linked but not in effect, because the dynamic linker finds libc's functions first; "
        "link it into the executable, and do not hide its symbols");
  }
}
