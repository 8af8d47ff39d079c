#pragma once

#include <cstdint>

#include <ramie/detail/deadline.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie {

/// A flag that can be waited for. It stays set until `reset`. A cancelled fiber that would have to wait
/// throws `Cancelled`.
class Event {
 public:
  constexpr Event() noexcept = default;
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  /// Releases every waiter, even if `reset` follows at once.
  void set() noexcept;
  void reset() noexcept;

  [[nodiscard]] bool is_set() const noexcept {
    detail::schedule_point();
    return state_.load(detail::acquire) == State::set;  // Pairs with set().
  }

  void wait() {
    if (!is_set()) park(no_deadline);
  }

  /// False if the time ran out first.
  bool wait_for(Timeout timeout) { return is_set() || park(timeout.deadline()); }
  bool wait_until(detail::Deadline deadline) { return is_set() || park(deadline.time()); }

 private:
  enum class State : std::uint8_t {
    clear,
    awaited,  ///< Clear, and there may be waiters. Entered and left under the guard.
    set,
  };

  bool park(Clock::time_point deadline);

  detail::SyncAtomic<State> state_{State::clear};
  detail::SpinLock guard_;
  detail::WaitQueue waiters_;
};

}  // namespace ramie
