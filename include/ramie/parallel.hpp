#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include <ramie/detail/loop.hpp>
#include <ramie/errno.hpp>
#include <ramie/options.hpp>

namespace ramie {

namespace detail {

template <class Index, class F>
class ForBody final : public LoopBody {
 public:
  ForBody(Index first, F& f) : first_(first), f_(f) {}

  void run(std::uint64_t begin, Cursor& cursor, std::unique_ptr<Partial>& /*partial*/) override {
    run_chunk(first_, begin, cursor, f_);
  }

 private:
  Index first_;
  F& f_;
};

template <class T, class Combine>
struct Reduced final : Partial {
  Reduced(T initial, Combine& combiner) : value(std::move(initial)), combine(combiner) {}

  void append(Partial& following) override {
    value = static_cast<T>(combine(std::move(value), std::move(static_cast<Reduced&>(following).value)));
  }

  T value;
  Combine& combine;
};

template <class Index, class T, class Map, class Combine>
class ReduceBody final : public LoopBody {
 public:
  ReduceBody(Index first, const T& identity, Map& map, Combine& combine)
      : first_(first), identity_(identity), map_(map), combine_(combine) {}

  void run(std::uint64_t begin, Cursor& cursor, std::unique_ptr<Partial>& partial) override {
    if (partial == nullptr) partial = std::make_unique<Reduced<T, Combine>>(identity_, combine_);
    T& kept = static_cast<Reduced<T, Combine>&>(*partial).value;
    T value = std::move(kept);
    run_chunk(first_, begin, cursor, [&value, &map = map_, &combine = combine_](Index index) {
      value = static_cast<T>(combine(std::move(value), map(index)));
    });
    kept = std::move(value);
  }

 private:
  Index first_;
  const T& identity_;
  Map& map_;
  Combine& combine_;
};

/// The identity's type if that is a class. Otherwise what `combine` gives, so that a literal `0` or `""` does
/// not narrow the result.
template <class Identity, class Combine, class Mapped>
using ReduceResult = std::conditional_t<std::is_class_v<Identity>, Identity,
                                        std::decay_t<std::invoke_result_t<Combine&, Identity, Mapped>>>;

}  // namespace detail

/// Calls `f(i)` for each `i` from `first` up to but not including `last`, in no set order, on the caller and
/// on as many processors as are free. Bodies may wait, also for each other, and loops may nest.
///
/// The first exception cancels the other bodies, skips those not begun, and is rethrown once all have ended;
/// so is the caller's cancellation. Outside a runtime the bodies run in order on the calling thread.
template <std::integral A, std::integral B, std::invocable<detail::LoopIndex<A, B>> F>
void parallel_for(A first, B last, F&& f, SourceSite site = SourceSite::here()) {
  using Index = detail::LoopIndex<A, B>;
  detail::ForBody<Index, F> body(static_cast<Index>(first), f);
  if (const std::uint64_t count = detail::count_iterations(first, last)) detail::run_loop(count, body, site);
}

/// Combines `map(i)` over the range from left to right, grouped in any way: `combine` must be associative,
/// and `identity` must change nothing. Runs, throws and is cancelled as `parallel_for` is.
template <std::integral A, std::integral B, std::copy_constructible Identity,
          std::invocable<detail::LoopIndex<A, B>> Map, class Combine,
          class Mapped = std::invoke_result_t<Map&, detail::LoopIndex<A, B>>>
  requires std::invocable<Combine&, Identity, Mapped>
[[nodiscard]] detail::ReduceResult<Identity, Combine, Mapped> parallel_reduce(
    A first, B last, Identity identity, Map&& map, Combine&& combine, SourceSite site = SourceSite::here()) {
  using Index = detail::LoopIndex<A, B>;
  using T = detail::ReduceResult<Identity, Combine, Mapped>;
  T start(std::move(identity));
  const std::uint64_t count = detail::count_iterations(first, last);
  if (count == 0) return start;
  detail::ReduceBody<Index, T, Map, Combine> body(static_cast<Index>(first), start, map, combine);
  return std::move(static_cast<detail::Reduced<T, Combine>&>(*detail::run_loop(count, body, site)).value);
}

/// Calls each function, as the bodies of one `parallel_for`.
template <std::invocable... F>
void parallel_invoke(F&&... f) {
  parallel_for(std::size_t{0}, sizeof...(F), [&]([[maybe_unused]] std::size_t chosen) {
    [[maybe_unused]] std::size_t position = 0;
    ((position++ == chosen ? static_cast<void>(std::forward<F>(f)()) : void()), ...);
  });
}

}  // namespace ramie
