#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include <ramie/detail/group.hpp>
#include <ramie/errno.hpp>
#include <ramie/options.hpp>
#include <ramie/result.hpp>

namespace ramie {

/// Fibers that end before the group does, so they may borrow whatever was declared before it. The first
/// exception to leave one cancels the others. Any fiber may call the members, the children included.
class TaskGroup {
 public:
  TaskGroup() noexcept = default;
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;

  /// Acts as `wait()`, and so may throw. During unwinding it cancels the children, waits for them, and writes
  /// their exceptions to standard error.
  ~TaskGroup() noexcept(false);

  /// Starts `f` as a child, or refuses as `ramie::go` does. At the limit it first waits for a child to end; a
  /// caller that is cancelled there cancels the group and throws `Cancelled`.
  template <detail::FiberFunction F>
  void go(F&& f, SourceSite site = SourceSite::here()) {
    start({site}, std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  void go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
    start({site, &options}, std::forward<F>(f));
  }

  /// `go` that never waits: at the limit it gives `Error::would_block`, and a refusal is a value too.
  template <detail::FiberFunction F>
  Result<void> try_go(F&& f, SourceSite site = SourceSite::here()) {
    return try_start({site}, std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  Result<void> try_go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
    return try_start({site, &options}, std::forward<F>(f));
  }

  /// Waits for every child, then rethrows the first exception. A cancelled caller cancels the children, still
  /// waits, and then throws `Cancelled`. Afterwards the group is as new, except for its limit.
  void wait() { group_.join(waiting); }

  /// Cancels the children, and those started before `wait` next returns. That alone is no error to `wait`.
  void cancel() noexcept { group_.cancel(); }

  /// Whether the group has been cancelled, by `cancel` or by an exception, since `wait` last returned.
  [[nodiscard]] bool cancelled() const noexcept { return group_.cancelled(); }

  /// Lets at most `limit` children live at once; a negative one lifts the limit. Throws
  /// `std::invalid_argument` for zero.
  void set_limit(std::int64_t limit);

 private:
  static constexpr detail::WaitReason waiting{"TaskGroup::wait"};

  /// A seat under the limit, given back unless a child takes it.
  struct Reservation {
    ~Reservation() {
      if (group != nullptr) group->unreserve();
    }

    template <class F>
    void spend(detail::FiberCell& cell, F&& f) {
      group->start<detail::OnError::fail_group>(cell, std::forward<F>(f), detail::Seat::reserved);
      group = nullptr;
    }

    detail::Group* group;
  };

  template <class F>
  void start(const detail::SpawnRequest& request, F&& f) {
    if (group_.limited()) {
      group_.reserve();
      Reservation reservation{&group_};
      reservation.spend(detail::draft_or_throw(request), std::forward<F>(f));
    } else {
      group_.start<detail::OnError::fail_group>(detail::draft_or_throw(request), std::forward<F>(f));
    }
  }

  template <class F>
  Result<void> try_start(const detail::SpawnRequest& request, F&& f) {
    if (!group_.try_reserve()) return Error::would_block;
    Reservation reservation{&group_};
    Error refusal{};
    detail::FiberCell* cell = detail::draft_fiber(request, refusal);
    if (cell == nullptr) return refusal;
    reservation.spend(*cell, std::forward<F>(f));
    return {};
  }

  detail::Group group_;
  int exceptions_at_entry_ = std::uncaught_exceptions();
};

}  // namespace ramie
