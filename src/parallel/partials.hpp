#pragma once

#include <map>
#include <memory>

#include <ramie/detail/loop.hpp>
#include <ramie/detail/spin_lock.hpp>

#include "src/parallel/span.hpp"

namespace ramie::detail {

/// The finished pieces of a reduction. Neighbours are joined as they meet, so there is at most one piece for
/// each gap that a fiber is still working on.
class Partials {
 public:
  /// Any fiber. Runs the user's `combine`, which may wait or throw.
  void add(Span span, std::unique_ptr<Partial> partial);

  /// Once every iteration has been added.
  std::unique_ptr<Partial> take() noexcept;

 private:
  struct Piece {
    std::uint64_t begin;
    std::unique_ptr<Partial> partial;
  };

  SpinLock guard_;
  std::map<std::uint64_t, Piece> by_end_;
};

}  // namespace ramie::detail
