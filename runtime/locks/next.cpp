#include "runtime/locks/next.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "runtime/os/fatal.hpp"
#include "runtime/os/sanitizer.hpp"

// Nothing here allocates, since the allocator may be the one that is taking its first lock.

namespace ramie::detail {
namespace {

bool is_in_this_module(void* address) noexcept {
  Dl_info theirs{};
  Dl_info ours{};
  return dladdr(address, &theirs) != 0 && dladdr(reinterpret_cast<void*>(&is_in_this_module), &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

/// A sanitizer that comes before Ramie calls it, and one that Ramie has displaced is called by it.
void* displaced_interceptor(const char* name) noexcept {
  if (!sanitizer::active()) return nullptr;
  std::array<char, 64> alias{};
  std::snprintf(alias.data(), alias.size(), "__interceptor_%s", name);
  void* interceptor = dlsym(RTLD_DEFAULT, alias.data());
  const bool displaced = interceptor != nullptr && is_in_this_module(dlsym(RTLD_DEFAULT, name)) &&
                         interceptor != dlsym(RTLD_DEFAULT, name);
  return displaced ? interceptor : nullptr;
}

void* look_up(void* scope, const char* name) noexcept {
  // Before glibc 2.36, dlsym() prefers the condition variables of twenty years earlier.
  const bool has_old_version =
      std::string_view(name).starts_with("pthread_cond_") && std::strstr(name, "clock") == nullptr;
  return has_old_version ? dlvsym(scope, name, "GLIBC_2.3.2") : dlsym(scope, name);
}

}  // namespace

void* find_next(const char* name, void* linked) noexcept {
  if (linked != nullptr) return linked;
  if (void* interceptor = displaced_interceptor(name)) return interceptor;
  if (void* next = look_up(RTLD_NEXT, name)) return next;
  if (void* earlier = look_up(RTLD_DEFAULT, name); earlier != nullptr && !is_in_this_module(earlier))
    return earlier;

  std::array<char, 256> message{};
  std::snprintf(message.data(), message.size(), "cannot reach libc's %s() in a static executable; %s", name,
                std::string_view(name).starts_with("pthread_rwlock")
                    ? "link dynamically, or build Ramie with -DRAMIE_INTERPOSE_LOCKS=OFF"
                    : "ramie::hooks needs dynamic linking");
  fatal(message.data());
}

bool is_interposed(const char* name) noexcept {
  void* next = dlsym(RTLD_NEXT, name);
  return next != nullptr && dlsym(RTLD_DEFAULT, name) != next;
}

}  // namespace ramie::detail
