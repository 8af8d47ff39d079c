#include "src/parallel/partials.hpp"

#include <utility>

namespace ramie::detail {

void Partials::add(Span span, std::unique_ptr<Partial> partial) {
  for (;;) {
    Locked locked(guard_);
    const auto near = by_end_.lower_bound(span.begin);
    const bool precedes = near != by_end_.end() && near->first == span.begin;
    const bool follows = near != by_end_.end() && near->second.begin == span.end;
    if (!precedes && !follows) {
      by_end_.try_emplace(near, span.end)->second = {span.begin, std::move(partial)};
      return;
    }
    const auto neighbour = by_end_.extract(near);
    locked.unlock();
    Piece& piece = neighbour.mapped();
    if (precedes) {
      std::swap(partial, piece.partial);
      span.begin = piece.begin;
    } else {
      span.end = neighbour.key();
    }
    partial->append(*piece.partial);
  }
}

std::unique_ptr<Partial> Partials::take() noexcept {
  return by_end_.empty() ? nullptr : std::move(by_end_.begin()->second.partial);
}

}  // namespace ramie::detail
