#pragma once

// What WaitGroup, TaskGroup and the parallel loops share: a count, a set of child fibers, and a wait for both
// to run out. Whoever settles a group touches it last by releasing its guard, so a waiter may destroy it.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>

#include <ramie/detail/spawn.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie::detail {

class Group;

/// The start of a child's frame, and so of its FiberCell.
struct Child {
  FiberCell& cell() noexcept { return *reinterpret_cast<FiberCell*>(this); }

  Group* group = nullptr;
  Child* next = nullptr;
  /// What points to this child in its group's list. Null once it has been cancelled.
  Child** link = nullptr;
};

/// What becomes of an exception that leaves a child.
enum class OnError : std::uint8_t { end_process, fail_group };

/// Whether a new child's seat under the limit was taken beforehand, by Group::reserve().
enum class Seat : std::uint8_t { unreserved, reserved };

/// An exception that left a child, and those that followed it.
struct Failure {
  std::exception_ptr exception;
  SourceSite site;
  std::unique_ptr<Failure> next;
};

class Group {
 public:
  static constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

  /// Throws `std::logic_error`, and changes nothing, if the count would be negative or overflow.
  void add(std::int64_t delta) {
    schedule_point();
    if (SpinLock* guard = guard_.take_if_favoured()) {
      const bool is_routine = delta > -count_ && delta <= max_count - count_;
      if (is_routine) count_ += delta;
      guard->unlock();
      if (is_routine) return;
    }
    add_checked(delta);
  }

  void done() { add(-1); }

  /// Launches a draft as a child. Discards the draft if copying `f` throws.
  template <OnError on_error, class F>
  void start(FiberCell& cell, F&& f, Seat seat = Seat::unreserved);

  /// Returns once the count is zero and every child has ended. A cancelled caller cancels the group first,
  /// and gets `cancelled`.
  WaitStatus wait(const WaitReason& why) noexcept;

  /// Discards the only child if retract_fiber() can, and says whether it did. Its closure is not destroyed,
  /// and nobody may be waiting.
  bool try_retract() noexcept;

  /// Cancels the children, and those started before the next reset().
  void cancel() noexcept;
  [[nodiscard]] bool cancelled() const noexcept { return cancelled_.load(relaxed); }

  /// Keeps the exception being handled, unless it is `Cancelled`, and cancels the group.
  void fail(SourceSite site) noexcept;

  /// After wait(): makes a cancelled group usable again, and gives its failures, oldest first.
  std::unique_ptr<Failure> reset() noexcept;

  /// wait() and reset(). Then rethrows the first failure, or throws `Cancelled` if the caller's cancellation
  /// may have cut the children short.
  void join(const WaitReason& why) {
    if (wait(why) == WaitStatus::cancelled || cancelled()) [[unlikely]]
      reset_and_throw();
  }

  void set_limit(std::size_t limit) noexcept;
  [[nodiscard]] bool limited() const noexcept { return limit_.load(relaxed) != no_limit; }

  /// Waits for a seat under the limit. A cancelled caller cancels the group and throws `Cancelled`.
  void reserve();
  bool try_reserve() noexcept;
  void unreserve() noexcept;

  /// A child's last act.
  void leave(Child& child) noexcept;

 private:
  static constexpr std::int64_t max_count = std::int64_t{1} << 60;

  void add_checked(std::int64_t delta);
  void adopt(Child& child, Seat seat) noexcept;
  void reset_and_throw();

  // These need the guard.
  [[nodiscard]] bool settled() const noexcept { return size_ == 0 && count_ == 0; }
  bool take_seat() noexcept;
  void claim_ready(WakeList& woken) noexcept;

  BiasedLock guard_;

  // Written under the guard.
  std::int64_t count_ = 0;
  Atomic<bool> cancelled_{false};
  Atomic<std::size_t> limit_{no_limit};
  /// Live children and reserved seats.
  std::size_t size_ = 0;
  /// The live children that have not been cancelled.
  Child* children_ = nullptr;
  WaitQueue waiters_;
  WaitQueue starters_;
  std::unique_ptr<Failure> failures_;
};

/// A closure that is too large for its child's cell.
template <class Closure>
struct BoxedClosure {
  template <class F>
    requires std::constructible_from<Closure, F>
  explicit BoxedClosure(F&& f) : closure(std::make_unique<Closure>(std::forward<F>(f))) {}
  void operator()() const { static_cast<void>((*closure)()); }

  std::unique_ptr<Closure> closure;
};

template <OnError on_error, class Closure>
struct ChildFrame : Child {
  template <class F>
  ChildFrame(std::in_place_t, F&& f) : closure(std::forward<F>(f)) {}
  ~ChildFrame() {}  // NOLINT(*-use-equals-default): run() has destroyed the closure.

  static void run(FiberCell& cell) {
    ChildFrame& frame = FrameSlot<ChildFrame>::get(cell);
    if constexpr (on_error == OnError::fail_group) {
      try {
        static_cast<void>(frame.closure());
      } catch (...) {
        frame.group->fail(spawn_site(cell));
      }
    } else {
      // Any other exception leaves the group unsettled, so that no waiter outruns the report.
      try {
        static_cast<void>(frame.closure());
      } catch (const Cancelled&) {
        frame.group->fail({});
      }
    }
    destroy_shielded<Closure>([&] { frame.closure.~Closure(); });
    frame.group->leave(frame);
  }

  union {
    Closure closure;
  };
};

template <OnError on_error, class F>
void Group::start(FiberCell& cell, F&& f, Seat seat) {
  using Inline = ChildFrame<on_error, std::decay_t<F>>;
  using Boxed = ChildFrame<on_error, BoxedClosure<std::decay_t<F>>>;
  using Frame = std::conditional_t<FrameSlot<Inline>::fits, Inline, Boxed>;
  adopt(FrameSlot<Frame>::build(cell, std::in_place, std::forward<F>(f)), seat);
  launch_fiber(cell, &Frame::run, Ownership::grouped);
}

}  // namespace ramie::detail
