// Succeeds only if the hooks were linked, although nothing here names them.

#include <unistd.h>

#include <cstdio>

#include <ramie/ramie.hpp>

int main() {
  int ends[2];
  if (pipe(ends) != 0) return 1;
  // Unhooked, the read would hold the only thread for ever, and the writer would never run.
  return ramie::run({.procs = 1, .max_threads = 1}, [&] {
    ramie::Task<ssize_t> writer = ramie::spawn([&] { return write(ends[1], "x", 1); });
    char byte = 0;
    const bool passed = read(ends[0], &byte, 1) == 1 && writer.join() == 1;
    std::puts(passed ? "a hooked read parked its fiber" : "the hooked read failed");
    return passed ? 0 : 1;
  });
}
