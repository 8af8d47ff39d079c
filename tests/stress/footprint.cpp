#include "tests/stress/footprint.hpp"

#include <malloc.h>

#include <algorithm>
#include <fstream>
#include <iterator>

#include "tests/stress/stress.hpp"
#include "tests/support/process.hpp"

namespace ramie::stress {

Footprint Footprint::measure() {
  malloc_trim(0);
  const auto heap = mallinfo2();
  long pages = 0;
  long resident_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident_pages;
  std::ifstream maps("/proc/self/maps");
  return {.threads = test::thread_count(),
          .descriptors = test::descriptor_count(),
          .mappings = std::count(std::istreambuf_iterator<char>(maps), {}, '\n'),
          .heap_kib = static_cast<long>((heap.uordblks + heap.hblkhd) >> 10),
          .resident_kib = resident_pages * 4};
}

void Footprint::require_no_growth_from(const Footprint& start) const {
  // The kernel lists a joined thread for a moment longer. One that stays is the watchdog's to report.
  while (test::thread_count() > start.threads) sleep_for(1ms);
  const bool memory_grew = mappings > start.mappings + 100 || heap_kib > start.heap_kib + 1024 ||
                           resident_kib > start.resident_kib + 16 * 1024L;
  // A sanitizer keeps freed memory on purpose, and finds leaks itself.
  if (descriptors > start.descriptors || (memory_grew && !sanitized)) {
    fail(("nothing grows, but " + start.text() + " became " + text()).c_str());
  }
}

std::string Footprint::text() const {
  using std::to_string;
  return to_string(descriptors) + " descriptors, " + to_string(mappings) + " mappings, " +
         to_string(heap_kib) + " KiB of heap, " + to_string(resident_kib) + " KiB resident";
}

}  // namespace ramie::stress
