#pragma once

#include <cstdint>
#include <utility>

#include <ramie/detail/group.hpp>
#include <ramie/errno.hpp>
#include <ramie/options.hpp>

namespace ramie {

/// Counts unfinished work and waits for it, as Go's `sync.WaitGroup` does. It can be used again once `wait`
/// has returned. Its destructor does not wait: `TaskGroup`'s does.
class WaitGroup {
 public:
  constexpr WaitGroup() noexcept = default;
  explicit WaitGroup(std::int64_t count) { add(count); }
  WaitGroup(const WaitGroup&) = delete;
  WaitGroup& operator=(const WaitGroup&) = delete;

  /// Throws `std::logic_error`, and changes nothing, if the count would be negative.
  void add(std::int64_t delta = 1) { group_.add(delta); }

  /// `add(-1)`.
  void done() { group_.done(); }

  /// Starts `f` as `ramie::go` does, and counts it until it has ended and its closure is destroyed.
  template <detail::FiberFunction F>
  void go(F&& f, SourceSite site = SourceSite::here()) {
    group_.start<detail::OnError::end_process>(detail::draft_or_throw({site}), std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  void go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
    group_.start<detail::OnError::end_process>(detail::draft_or_throw({site, &options}), std::forward<F>(f));
  }

  /// Never leaves before the count is zero. A cancelled caller cancels the fibers that `go` started, still
  /// waits, and then throws `Cancelled`.
  void wait() { group_.join(waiting); }

 private:
  static constexpr detail::WaitReason waiting{"WaitGroup::wait"};

  detail::Group group_;
};

}  // namespace ramie
