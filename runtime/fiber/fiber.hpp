#pragma once

// G: a fiber's record. A fiber sits in at most one run queue; a running or parked fiber sits in none.

#include <cstddef>
#include <cstdint>
#include <string>

#include <ramie/detail/spawn.hpp>
#include <ramie/detail/spin_lock.hpp>
#include <ramie/detail/waiter.hpp>

#include "runtime/fiber/context.hpp"
#include "runtime/os/sanitizer.hpp"
#include "runtime/stack/stack_pool.hpp"

namespace ramie::detail {

class Scheduler;
class Worker;

/// Where a fiber resumes. A fiber can be queued before it has left its thread; until it has, this is absent.
class ResumePoint {
 public:
  static constexpr ResumePoint absent() noexcept { return ResumePoint(0); }
  static constexpr ResumePoint start() noexcept { return ResumePoint(start_bit); }
  static ResumePoint at(Context context) noexcept {
    return ResumePoint(reinterpret_cast<std::uintptr_t>(context));
  }

  /// The same point, which only a worker's home context may resume, because there is more to do first.
  [[nodiscard]] constexpr ResumePoint via_home() const noexcept { return ResumePoint(word_ | home_bit); }

  [[nodiscard]] bool is_absent() const noexcept { return word_ == 0; }
  [[nodiscard]] bool is_start() const noexcept { return (word_ & start_bit) != 0; }
  [[nodiscard]] bool is_direct_start() const noexcept { return word_ == start_bit; }
  [[nodiscard]] bool is_direct_context() const noexcept { return word_ != 0 && (word_ & all_bits) == 0; }
  [[nodiscard]] Context context() const noexcept { return reinterpret_cast<Context>(word_ & ~all_bits); }

 private:
  static constexpr std::uintptr_t start_bit = 1;
  static constexpr std::uintptr_t home_bit = 2;
  static constexpr std::uintptr_t all_bits = start_bit | home_bit;

  constexpr explicit ResumePoint(std::uintptr_t word) noexcept : word_(word) {}

  std::uintptr_t word_;
};

/// What few fibers have.
struct FiberExtras {
  std::string name;
  /// Null for the runtime's default size.
  StackPool* stacks = nullptr;
  Attachment* locals = nullptr;
};

/// 256 bytes: with one page of stack and its page tables, a parked fiber stays under 5,000.
struct alignas(64) Fiber : Waiter {
  enum class Phase : std::uint8_t {
    unused,  ///< Free, or drafted and not yet launched.
    live,
    ended,      ///< Waiting for release_fiber().
    abandoned,  ///< Its runtime shut down while it could not wake. It is never freed.
  };

  Fiber() noexcept { is_fiber = true; }

  static Fiber& of(Waiter& waiter) noexcept { return static_cast<Fiber&>(waiter); }
  static Fiber& of(FiberCell& cell) noexcept {
    return *reinterpret_cast<Fiber*>(reinterpret_cast<std::byte*>(&cell + 1) - sizeof(Fiber));
  }

  [[nodiscard]] bool is_live_in(const Scheduler& owner) const noexcept {
    return phase.load(acquire) == Phase::live && scheduler.load(relaxed) == &owner;
  }

  /// Null for the runtime's default size.
  [[nodiscard]] StackPool* own_stack_pool() const noexcept {
    return extras != nullptr ? extras->stacks : nullptr;
  }

  void drop_extras() noexcept;

  /// What it is waiting for, or null if it is running or ready to. From another thread, only a hint.
  [[nodiscard]] const WaitReason* waiting_on() const noexcept {
    if (callee.load(relaxed) != nullptr) return &on_task;
    return state.is_open() ? reason.load(relaxed) : nullptr;
  }

  static constexpr WaitReason on_task{"a task"};

  /// `fiber 7 "name" (spawned at file:line)`. The caller is the fiber, or holds its lock.
  [[nodiscard]] std::string describe() const;
  /// Empty if it has no name. The same callers.
  [[nodiscard]] std::string quoted_name() const;

  // This cache line and the Waiter's are all that a switch touches.

  /// The fiber's own: it runs as a call, and its caller's cancellation cannot reach it yet (join.cpp).
  bool unlinked = false;
  /// A cancellation goes on to `callee`. Cleared under `lock`.
  Atomic<bool> callee_linked{false};

  // Passed from the worker that suspends the fiber to the one that resumes it.
  Atomic<ResumePoint> resume_point{ResumePoint::absent()};
  Stack stack;

  // Under `lock`. The fiber itself reads `extras` freely.
  Waiter* joiner = nullptr;
  FiberExtras* extras = nullptr;
  Atomic<Phase> phase{Phase::unused};
  SpinLock lock;

  // Fixed at launch.
  Ownership ownership = Ownership::detached;
  /// Every switch to and from it goes through the worker's home context.
  bool supervised = false;

  // The fiber's own while it runs, and its waker's while it is parked.
  /// The pthread locks it holds, whose owner is its thread.
  std::uint32_t thread_locks = 0;
  Worker* pinned_to = nullptr;

  // Fixed at launch.
  Atomic<Scheduler*> scheduler{nullptr};
  FiberCell::Body body = nullptr;

  // Seldom read.

  std::uint64_t id = 0;
  const char* spawn_file = nullptr;
  std::uint32_t spawn_line = 0;
  /// The fiber's own: how many reasons it has to be pinned.
  std::uint32_t pins = 0;
  /// The task that it has joined and is running as a call, on the task's stack; and the reverse.
  Atomic<Fiber*> callee{nullptr};
  Fiber* caller = nullptr;
  /// Its link in a FiberList, or among free records.
  Fiber* next = nullptr;
  /// Only under a sanitizer.
  sanitizer::Flow* flow = nullptr;
  /// Its place in a TimerHeap, under that heap's lock.
  std::uint32_t timer_slot = 0;

  /// Last, for of().
  alignas(64) FiberCell cell;
};

static_assert(sizeof(Fiber) == 256);

/// Fibers in order of arrival, linked through their records.
class FiberList {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  [[nodiscard]] const Fiber* front() const noexcept { return first_; }

  void push(Fiber& fiber) noexcept {
    fiber.next = nullptr;
    (empty() ? first_ : last_->next) = &fiber;
    last_ = &fiber;
  }

  Fiber* pop() noexcept {
    Fiber* fiber = first_;
    if (fiber != nullptr) first_ = fiber->next;
    return fiber;
  }

  /// Moves all of `other` to the end.
  void append(FiberList& other) noexcept {
    if (other.empty()) return;
    (empty() ? first_ : last_->next) = other.first_;
    last_ = other.last_;
    other.first_ = nullptr;
  }

 private:
  Fiber* first_ = nullptr;
  Fiber* last_ = nullptr;
};

}  // namespace ramie::detail
