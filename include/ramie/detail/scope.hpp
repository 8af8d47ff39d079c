#pragma once

// Cancellation scopes nest on their waiter. A wait can be cancelled by every scope from the innermost out to
// the nearest shield, or to the nearest scope that an exception is unwinding.

#include <cstdint>

#include <ramie/detail/spin_lock.hpp>
#include <ramie/detail/waiter.hpp>

namespace ramie::detail {

class Scope {
 public:
  enum class Kind : std::uint8_t { open, shield };

  /// Enters a scope on the current waiter. It is cancelled at `deadline`, or by cancel().
  explicit Scope(Kind kind, Clock::time_point deadline = no_deadline) noexcept;
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { owner_->scope = outer_; }

  /// Any thread, while the scope lives.
  void cancel() noexcept;

  /// The owner only, with this as its innermost scope, on catching `Cancelled`: whether this scope and none
  /// around it is the cause.
  [[nodiscard]] bool caused_cancellation() const noexcept;

  /// What can cancel a wait made inside `innermost`.
  struct Reach {
    [[nodiscard]] bool is_cancelled() const noexcept {
      return requested || (deadline != no_deadline && deadline <= Clock::now());
    }

    ScopeDepth depth;
    Clock::time_point deadline;
    bool requested;
  };
  static Reach reach(Waiter& waiter, const Scope* innermost) noexcept;

  /// When a generator yields: takes the scopes inside `base` off the waiter, and gives the innermost or null.
  static Scope* detach(Waiter& waiter, Scope* base) noexcept;
  /// Puts them inside the waiter's own, where `more_exceptions` are in flight than where they came from.
  static void attach(Waiter& waiter, Scope& innermost, int more_exceptions) noexcept;

 private:
  /// Null while it is detached. Others read it and `depth_` under `lock_`.
  Waiter* owner_;
  Scope* outer_;
  Clock::time_point deadline_;
  ScopeDepth depth_;
  int exceptions_at_entry_;
  Kind kind_;
  SpinLock lock_;
  SyncAtomic<bool> requested_{false};
};

}  // namespace ramie::detail
