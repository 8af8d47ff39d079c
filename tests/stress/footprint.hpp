#pragma once

#include <string>

namespace ramie::stress {

/// What the process holds while no runtime exists.
struct Footprint {
  static Footprint measure();

  /// Fails if this is more than `start` by more than the C library's caches explain.
  void require_no_growth_from(const Footprint& start) const;
  [[nodiscard]] std::string text() const;

  long threads;
  long descriptors;
  long mappings;
  long heap_kib;
  long resident_kib;
};

}  // namespace ramie::stress
