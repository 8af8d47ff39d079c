#pragma once

// A fault planted at run time in source that is neither copied nor edited.

#include "tests/model/relacy.hpp"

namespace ramie::model {

enum class Access : std::uint8_t { load, store, update, fence };

/// Every access of one kind in one shipped function gets a weaker order. A relaxed fence is no fence.
struct Weakening {
  const char* function;
  Access access;
  rl::memory_order order;
};

/// Null while the code is checked as it ships.
inline const Weakening* planted = nullptr;

inline rl::memory_order order_at(const rl::debug_info& site, Access access, rl::memory_order written) {
  const bool chosen =
      planted != nullptr && planted->access == access && std::string_view(planted->function) == site.func_;
  return chosen ? std::min(written, planted->order) : written;
}

}  // namespace ramie::model
