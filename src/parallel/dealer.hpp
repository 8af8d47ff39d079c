#pragma once

// Deals a loop's iterations out in chunks. A lane is a fiber that runs chunks. When one parks inside a chunk,
// the rest of that chunk can be taken back, so a body never waits for an iteration that is stuck behind it.
//
// While any iteration has not begun, one more fiber stands by. It sits in a run queue, so it becomes a lane
// exactly when a processor has nothing better to do: when one is idle, or when a body waits. It is also
// run when the monitor has taken the processor from a lane that computes; then it goes on standing by.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <ramie/detail/loop.hpp>
#include <ramie/detail/wait_queue.hpp>

#include "src/parallel/span.hpp"

namespace ramie::detail {

/// Must stay readable while its fiber is parked, so that of a compact fiber is on the heap.
struct Lane {
  /// The lane's own, except while its wait is frozen.
  Cursor cursor;
  /// Listed in the dealer, by its `waiter`, while the cursor may hold iterations.
  WaitNode listing{.waiter = &Waiter::current()};
  bool listed = false;
};

class Dealer {
 public:
  struct Deal {
    /// Empty when the lane is finished.
    Span chunk;
    /// The caller has to start a fiber that calls stand_by(), or else call no_standby().
    bool recruit;
    /// There has been more than one lane.
    bool shared;
  };

  /// The caller is the first lane. `procs` is 0 outside a runtime.
  Dealer(std::uint64_t count, int procs) noexcept;

  /// Gives the lane its next chunk, of at most `grain` iterations, and sets its cursor.
  Deal deal(Lane& lane, std::uint64_t grain) noexcept;

  /// Waits until the caller should become a lane. False if it will never be needed.
  bool stand_by();
  void no_standby() noexcept;

  /// Deals nothing more. `lane` leaves without asking again.
  void stop(Lane& lane) noexcept;

 private:
  // These need the guard.
  [[nodiscard]] bool has_work() const noexcept { return !fresh_.empty() || !taken_back_.empty(); }
  /// Now, or once a lane has parked inside its chunk.
  [[nodiscard]] bool may_have_work() const noexcept { return has_work() || !listed_.empty(); }
  Span cut_chunk(std::uint64_t grain) noexcept;
  void set_listed(Lane& lane, bool listed) noexcept;
  void take_back_from_parked_lanes();
  [[nodiscard]] bool would_crowd() const noexcept;

  const std::uint64_t procs_;
  const std::uint64_t largest_chunk_;

  SpinLock guard_;
  bool stopped_ = false;
  bool has_standby_ = false;
  bool shared_ = false;
  std::size_t lanes_ = 1;
  std::size_t lane_limit_;
  std::uint64_t deals_ = 0;
  /// The lane that was dealt the latest chunk.
  Waiter* latest_ = nullptr;
  Span fresh_;
  std::vector<Span> taken_back_;
  /// A list, not a queue of waits: the lanes whose chunk has more than one iteration.
  WaitQueue listed_;
  WaitQueue standby_;
};

}  // namespace ramie::detail
