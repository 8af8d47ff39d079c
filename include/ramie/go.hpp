#pragma once

#include <utility>

#include <ramie/detail/spawn.hpp>
#include <ramie/errno.hpp>
#include <ramie/options.hpp>
#include <ramie/result.hpp>

namespace ramie {

namespace detail {

template <class F>
Result<void> try_launch(const SpawnRequest& request, F&& f) {
  Error refusal{};
  FiberCell* cell = draft_fiber(request, refusal);
  if (cell == nullptr) return refusal;
  launch_detached(*cell, std::forward<F>(f));
  return {};
}

}  // namespace detail

/// Starts `f` as a detached fiber in the caller's runtime. `Cancelled` ends it quietly; any other exception
/// that leaves it ends the process. Throws `std::logic_error` outside a runtime, and `std::system_error`
/// past `max_fibers` or the address space; `f` is then left as it was.
template <detail::FiberFunction F>
void go(F&& f, SourceSite site = SourceSite::here()) {
  detail::launch_detached(detail::draft_or_throw({site}), std::forward<F>(f));
}

template <detail::FiberFunction F>
void go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
  detail::launch_detached(detail::draft_or_throw({site, &options}), std::forward<F>(f));
}

/// `go`, with a refusal as a value.
template <detail::FiberFunction F>
Result<void> try_go(F&& f, SourceSite site = SourceSite::here()) {
  return detail::try_launch({site}, std::forward<F>(f));
}

template <detail::FiberFunction F>
Result<void> try_go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
  return detail::try_launch({site, &options}, std::forward<F>(f));
}

// go(f, arguments...) copies or moves up to four arguments into the fiber. A parameter pack could not be
// followed by the spawn site.

template <class F, class A>
  requires detail::FiberFunction<F, A>
void go(F&& f, A&& a, SourceSite site = SourceSite::here()) {
  go(detail::bind_arguments(std::forward<F>(f), std::forward<A>(a)), site);
}

template <class F, class A, class B>
  requires detail::FiberFunction<F, A, B>
void go(F&& f, A&& a, B&& b, SourceSite site = SourceSite::here()) {
  go(detail::bind_arguments(std::forward<F>(f), std::forward<A>(a), std::forward<B>(b)), site);
}

template <class F, class A, class B, class C>
  requires detail::FiberFunction<F, A, B, C>
void go(F&& f, A&& a, B&& b, C&& c, SourceSite site = SourceSite::here()) {
  go(detail::bind_arguments(std::forward<F>(f), std::forward<A>(a), std::forward<B>(b), std::forward<C>(c)),
     site);
}

template <class F, class A, class B, class C, class D>
  requires detail::FiberFunction<F, A, B, C, D>
void go(F&& f, A&& a, B&& b, C&& c, D&& d, SourceSite site = SourceSite::here()) {
  go(detail::bind_arguments(std::forward<F>(f), std::forward<A>(a), std::forward<B>(b), std::forward<C>(c),
                            std::forward<D>(d)),
     site);
}

template <class F, class A>
  requires detail::FiberFunction<F, A>
void go(const FiberOptions& options, F&& f, A&& a, SourceSite site = SourceSite::here()) {
  go(options, detail::bind_arguments(std::forward<F>(f), std::forward<A>(a)), site);
}

template <class F, class A, class B>
  requires detail::FiberFunction<F, A, B>
void go(const FiberOptions& options, F&& f, A&& a, B&& b, SourceSite site = SourceSite::here()) {
  go(options, detail::bind_arguments(std::forward<F>(f), std::forward<A>(a), std::forward<B>(b)), site);
}

template <class F, class A, class B, class C>
  requires detail::FiberFunction<F, A, B, C>
void go(const FiberOptions& options, F&& f, A&& a, B&& b, C&& c, SourceSite site = SourceSite::here()) {
  go(options,
     detail::bind_arguments(std::forward<F>(f), std::forward<A>(a), std::forward<B>(b), std::forward<C>(c)),
     site);
}

template <class F, class A, class B, class C, class D>
  requires detail::FiberFunction<F, A, B, C, D>
void go(const FiberOptions& options, F&& f, A&& a, B&& b, C&& c, D&& d,
        SourceSite site = SourceSite::here()) {
  go(options,
     detail::bind_arguments(std::forward<F>(f), std::forward<A>(a), std::forward<B>(b), std::forward<C>(c),
                            std::forward<D>(d)),
     site);
}

}  // namespace ramie
