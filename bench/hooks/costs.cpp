// What interposition adds to a call that does not wait: each is timed through Ramie and straight into libc.

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include <ramie/ramie.hpp>

namespace {

template <class Function>
Function* in_libc(Function& /*type*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

double nanoseconds_a_call(auto call) {
  constexpr int calls = 2000;
  const auto start = ramie::Clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::nano>(ramie::Clock::now() - start).count() / calls;
}

/// The best of many short, interleaved runs, since the difference is far below the noise of a long one.
void compare(const char* what, auto through_ramie, auto direct) {
  double ours = 1e9;
  double theirs = 1e9;
  for (int round = 0; round < 200; ++round) {
    ours = std::min(ours, nanoseconds_a_call(through_ramie));
    theirs = std::min(theirs, nanoseconds_a_call(direct));
  }
  std::printf("%-42s %8.1f %8.1f %+8.1f\n", what, theirs, ours, ours - theirs);
}

void compare_mutex(const char* what) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  const auto lock = in_libc(pthread_mutex_lock, "pthread_mutex_lock");
  const auto unlock = in_libc(pthread_mutex_unlock, "pthread_mutex_unlock");
  compare(
      what, [&] { return pthread_mutex_lock(&mutex) + pthread_mutex_unlock(&mutex); },
      [&] { return lock(&mutex) + unlock(&mutex); });
}

}  // namespace

int main() {
  std::printf("%-42s %8s %8s %8s\n", "ns a call", "libc", "Ramie", "added");
  char byte = 0;
  compare(
      "read() off a fiber", [&] { return read(-1, &byte, 1); },
      [&, call = in_libc(read, "read")] { return call(-1, &byte, 1); });
  compare(
      "write() off a fiber", [&] { return write(-1, &byte, 1); },
      [&, call = in_libc(write, "write")] { return call(-1, &byte, 1); });
  compare(
      "poll() off a fiber", [] { return poll(nullptr, 0, 0); },
      [call = in_libc(poll, "poll")] { return call(nullptr, 0, 0); });
  compare(
      "close() off a fiber", [] { return close(999); },
      [call = in_libc(close, "close")] { return call(999); });
  ramie::run([] {
    compare_mutex("mutex lock and unlock on a fiber");
    const ramie::Pin pin;
    compare_mutex("the same on a thread with pinned fibers");
  });
  compare_mutex("the same off a fiber");
}
