// Name lookups. The resolver makes its system calls inside libc, so each lookup takes a thread.

#include <arpa/inet.h>
#include <netdb.h>

#include <vector>

#include <ramie/cancel.hpp>
#include <ramie/fiber_local.hpp>
#include <ramie/semaphore.hpp>

#include "src/hooks/call.hpp"

namespace ramie::detail::hooks {

RAMIE_NEXT(getaddrinfo);
RAMIE_NEXT(getnameinfo);
RAMIE_NEXT(gethostbyname);
RAMIE_NEXT(gethostbyname2);
RAMIE_NEXT(gethostbyaddr);
RAMIE_NEXT(gethostbyname_r);
RAMIE_NEXT(gethostbyname2_r);
RAMIE_NEXT(gethostbyaddr_r);

void link_lookups() noexcept {}

namespace {

bool needs_no_resolver(const char* host) noexcept {
  in6_addr address{};
  return host == nullptr || inet_pton(AF_INET, host, &address) == 1 ||
         inet_pton(AF_INET6, host, &address) == 1;
}

/// Gives the result of `lookup`, or if it is not made that of `refuse`, with errno set.
int look_up(std::invocable auto lookup, std::invocable auto refuse) {
  if (!can_park_here()) return lookup();
  constexpr int most_at_once = 256;  // The others wait for a turn, instead of each taking a thread.
  static Semaphore& turns = *new Semaphore(most_at_once);
  if (is_refused("a name lookup")) return refuse();
  try {
    const Pin pin;
    throw_if_cancelled();
    turns.acquire();
  } catch (const Cancelled&) {
    errno = ECANCELED;
    return refuse();
  }
  const int result = call_aside(lookup);
  turns.release();
  return result;
}

/// For the reentrant gethostby functions.
int look_up_host(hostent** found, int* host_error, std::invocable auto lookup) {
  return look_up(lookup, [=] {
    *found = nullptr;
    *host_error = NETDB_INTERNAL;
    return errno;
  });
}

/// For the others. libc has one result for the whole process; here each fiber has its own.
hostent* look_up_into_own_result(auto reentrant_lookup) noexcept {
  struct Storage {
    hostent entry{};
    std::vector<char> text = std::vector<char>(1024);
  };
  static FiberLocal<Storage>& storage = *new FiberLocal<Storage>;
  hostent* found = nullptr;
  int host_error = 0;
  while (reentrant_lookup(&storage->entry, storage->text.data(), storage->text.size(), &found, &host_error) ==
         ERANGE)
    storage->text.resize(2 * storage->text.size());
  if (found == nullptr) h_errno = host_error;
  return found;
}

}  // namespace
}  // namespace ramie::detail::hooks

using namespace ramie::detail::hooks;

RAMIE_INTERPOSER int getaddrinfo(const char* host, const char* service, const addrinfo* hints,
                                 addrinfo** found) {
  const auto lookup = [=] { return next_getaddrinfo(host, service, hints, found); };
  if (!on_fiber() || needs_no_resolver(host) || (hints != nullptr && (hints->ai_flags & AI_NUMERICHOST) != 0))
    return lookup();
  return look_up(lookup, [] { return EAI_SYSTEM; });
}

RAMIE_INTERPOSER int getnameinfo(const sockaddr* address, socklen_t size, char* host, socklen_t host_room,
                                 char* service, socklen_t service_room, int flags) {
  const auto lookup = [=] {
    return next_getnameinfo(address, size, host, host_room, service, service_room, flags);
  };
  if (!on_fiber() || host == nullptr || (flags & NI_NUMERICHOST) != 0) return lookup();
  return look_up(lookup, [] { return EAI_SYSTEM; });
}

RAMIE_INTERPOSER int gethostbyname_r(const char* name, hostent* entry, char* text, size_t room,
                                     hostent** found, int* host_error) {
  const auto lookup = [=] { return next_gethostbyname_r(name, entry, text, room, found, host_error); };
  return needs_no_resolver(name) ? lookup() : look_up_host(found, host_error, lookup);
}

RAMIE_INTERPOSER int gethostbyname2_r(const char* name, int family, hostent* entry, char* text, size_t room,
                                      hostent** found, int* host_error) {
  const auto lookup = [=] {
    return next_gethostbyname2_r(name, family, entry, text, room, found, host_error);
  };
  return needs_no_resolver(name) ? lookup() : look_up_host(found, host_error, lookup);
}

RAMIE_INTERPOSER int gethostbyaddr_r(const void* address, socklen_t size, int family, hostent* entry,
                                     char* text, size_t room, hostent** found, int* host_error) {
  return look_up_host(found, host_error, [=] {
    return next_gethostbyaddr_r(address, size, family, entry, text, room, found, host_error);
  });
}

RAMIE_INTERPOSER hostent* gethostbyname(const char* name) {
  if (!on_fiber()) return next_gethostbyname(name);
  return look_up_into_own_result([=](auto... result) { return gethostbyname_r(name, result...); });
}

RAMIE_INTERPOSER hostent* gethostbyname2(const char* name, int family) {
  if (!on_fiber()) return next_gethostbyname2(name, family);
  return look_up_into_own_result([=](auto... result) { return gethostbyname2_r(name, family, result...); });
}

RAMIE_INTERPOSER hostent* gethostbyaddr(const void* address, socklen_t size, int family) {
  if (!on_fiber()) return next_gethostbyaddr(address, size, family);
  return look_up_into_own_result(
      [=](auto... result) { return gethostbyaddr_r(address, size, family, result...); });
}
