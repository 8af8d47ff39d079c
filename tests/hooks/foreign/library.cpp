#include "library.hpp"

#include <dlfcn.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

namespace foreign {

long receive_fortified(int fd, std::size_t size) {
  char buffer[16];
  pollfd entries[2] = {{fd, POLLIN, 0}, {-1, 0, 0}};
  const auto ask = [fd] { return write(fd, "?", 1) == 1; };
  long total = 0;
  if (ask()) total += read(fd, buffer, size);
  if (ask()) total += recv(fd, buffer, size, 0);
  if (ask()) total += recvfrom(fd, buffer, size, 0, nullptr, nullptr);
  if (ask() && poll(entries, size, -1) == 1) total += read(fd, buffer, size);
  if (ask() && ppoll(entries, size, nullptr, nullptr) == 1) total += read(fd, buffer, size);
  return total;
}

bool keeps_its_thread() {
  const pid_t thread = gettid();
  errno = EDOM;
  usleep(200);
  const bool kept_errno = errno == EDOM;
  return kept_errno && close(-1) == -1 && errno == EBADF && gettid() == thread;
}

}  // namespace foreign

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** found) {
  if (host != nullptr && std::strcmp(host, foreign::meeting_place) == 0) {
    static std::atomic<int> arrived = 0;
    ++arrived;
    for (int waited_ms = 0; arrived < foreign::lookups_that_meet; ++waited_ms) {
      if (waited_ms == 60'000) return EAI_AGAIN;
      usleep(1000);
    }
    host = "127.0.0.1";
  }
  return reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"))(host, service, hints,
                                                                                   found);
}
