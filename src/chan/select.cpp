// A select first tries one channel, drawn from those that look ready without their locks. That gives every
// ready case the same chance, and usually ends the matter.
//
// Otherwise it visits its cases in a random order and takes the first that is ready, which is uniform too. It
// keeps each channel locked as it goes: if it gets to the end, no case is ready at that instant, and it can
// queue on them all before anything changes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <ramie/detail/select_case.hpp>

#include "src/chan/lock_set.hpp"

namespace ramie::detail {
namespace {

constexpr WaitReason selecting{"a select"};

Clock::time_point deadline_of(const SelectCase& timed) {
  const Clock::duration time(timed.time);
  return timed.kind == SelectCase::Kind::timeout ? Timeout(time).deadline() : Clock::time_point(time);
}

/// The case that ended a round, and how.
struct Choice {
  const SelectCase* winner = nullptr;
  Transfer transfer = Transfer::retry;

  [[nodiscard]] bool is_made() const noexcept {
    return transfer == Transfer::done || transfer == Transfer::closed;
  }
};

Choice try_a_likely_case(std::span<const SelectCase> cases) {
  if (cases.size() > inline_cases) return {};
  std::uint32_t likely = 0;  // A bit for each case.
  std::uint32_t count = 0;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (const SelectCase& each = cases[i]; each.channel != nullptr) [[likely]] {
      const std::uint32_t worth = each.channel->worth_trying(each.direction) ? 1 : 0;
      likely |= worth << i;
      count += worth;
    } else if (each.kind == SelectCase::Kind::deadline) {
      return {};  // It may be ready too, and would get less than its share.
    }
  }
  if (count == 0) return {};
  for (std::uint32_t skipped = count == 1 ? 0 : random_below(count); skipped != 0; --skipped)
    likely &= likely - 1;
  const SelectCase& drawn = cases[std::countr_zero(likely)];
  Locked locked(drawn.channel->lock());
  const Transfer transfer = drawn.channel->attempt(locked, drawn.direction, drawn.data);
  if (transfer == Transfer::none) drawn.channel->refresh_hints();
  return {&drawn, transfer};
}

class Selection {
 public:
  explicit Selection(std::span<const SelectCase> cases)
      : cases_(cases), candidates_(cases.size()), locks_(cases.size()) {
    for (const SelectCase& each : cases) {
      if (each.channel != nullptr || each.kind == SelectCase::Kind::deadline) candidates_.add(&each);
    }
  }
  Selection(const Selection&) = delete;
  Selection& operator=(const Selection&) = delete;

  ~Selection() {
    locks_.unlock();
    if (!holding_) return;
    for (const SelectCase& each : cases_) {
      if (each.channel != nullptr) each.channel->let_go();
    }
  }

  Choice run() {
    for (;;) {
      const SelectCase* ready = find_ready();
      const Choice choice = ready != nullptr ? carry_out(*ready) : wait();
      if (choice.is_made()) return choice;
    }
  }

 private:
  static bool seems_ready(const SelectCase& each) noexcept {
    return each.channel != nullptr ? each.channel->seems_ready(each.direction)
                                   : deadline_of(each) <= Clock::now();
  }

  /// A case that seems ready, with its channel among the locks; or null, with every channel locked.
  const SelectCase* find_ready() noexcept {
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const SelectCase& each = draw(i);
      if (each.channel != nullptr && !locks_.try_add(*each.channel)) return find_ready_contended(i + 1);
      if (seems_ready(each)) return &each;
    }
    return nullptr;
  }

  /// Starts over in the same order: a new one would count against the cases whose locks were busy.
  const SelectCase* find_ready_contended(std::size_t drawn) noexcept {
    locks_.lock_all(cases_);
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const SelectCase& each = i < drawn ? *candidates_[i] : draw(i);
      if (seems_ready(each)) return &each;
    }
    return nullptr;
  }

  /// One step of a Fisher-Yates shuffle.
  const SelectCase& draw(std::size_t position) noexcept {
    const auto left = static_cast<std::uint32_t>(candidates_.size() - position);
    if (left > 1) std::swap(candidates_[position], candidates_[position + random_below(left)]);
    return *candidates_[position];
  }

  Choice carry_out(const SelectCase& ready) {
    locks_.unlock(ready.channel);
    if (ready.channel == nullptr) return {&ready, Transfer::done};
    Locked locked(ready.channel->lock().spin_lock(), Locked::already_held);
    return {&ready, ready.channel->attempt(locked, ready.direction, ready.data)};
  }

  /// Entered with every channel locked.
  Choice wait() {
    if (earliest_ == nullptr) find_earliest_time();
    if (earliest_ != nullptr && earliest_->kind == SelectCase::Kind::timeout && earliest_->time == 0) {
      return {earliest_, Transfer::done};
    }
    Waiter& self = Waiter::current();
    if (candidates_.size() <= 1) return park(self, &self.node);
    if (candidates_.size() <= inline_cases && !self.stack_may_move()) return park_with_nodes_on_stack(self);
    std::vector<WaitNode> nodes(candidates_.size());
    return park(self, nodes.data());
  }

  void find_earliest_time() noexcept {
    for (const SelectCase& each : cases_) {
      if (each.kind == SelectCase::Kind::transfer) continue;
      const Clock::time_point deadline = deadline_of(each);
      if (deadline >= deadline_) continue;
      deadline_ = deadline;
      earliest_ = &each;
    }
  }

  /// A frame of its own, so that a compact fiber does not carry these nodes while it is parked.
  [[gnu::noinline]] Choice park_with_nodes_on_stack(Waiter& self) {
    alignas(WaitNode) std::array<std::byte, inline_cases * sizeof(WaitNode)> room;  // NOLINT(*-member-init)
    return park(self, reinterpret_cast<WaitNode*>(room.data()));
  }

  /// `nodes` is room for one node for each candidate.
  Choice park(Waiter& self, WaitNode* nodes) {
    Clock::time_point due = no_deadline;
    self.begin(selecting);
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const SelectCase& each = *candidates_[i];
      WaitNode& node = *::new (nodes + i) WaitNode{.waiter = &self};
      if (each.channel == nullptr) continue;
      node.data = each.data;
      each.channel->join(each.direction).push(node);
      due = std::min(due, each.channel->due());
    }
    locks_.unlock();
    const WaitStatus status = self.park(std::min(due, deadline_));

    Choice choice;
    if (status == WaitStatus::woken) {
      choice = read_note(nodes);
    } else if (status == WaitStatus::cancelled || deadline_ < due) {
      choice = {earliest_, Transfer::done};
    }
    withdraw(nodes, choice.transfer == Transfer::retry);
    if (status == WaitStatus::cancelled) throw_cancelled();
    return choice;
  }

  /// Only the waker that won has written a note.
  Choice read_note(const WaitNode* nodes) const noexcept {
    std::size_t i = 0;
    while (nodes[i].note == 0) ++i;
    return {candidates_[i], static_cast<Transfer>(nodes[i].note)};
  }

  /// Leaves the queues. They were what kept the channels alive, so another round needs a hold on each.
  void withdraw(WaitNode* nodes, bool another_round) noexcept {
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      ChanCore* channel = candidates_[i]->channel;
      if (channel == nullptr) continue;
      if (nodes[i].note != 0) {
        if (another_round && holding_) channel->let_go();  // The waker's hold is one too many.
        continue;
      }
      Locked locked(channel->lock());
      channel->waiters(candidates_[i]->direction).withdraw(nodes[i]);
      if (another_round && !holding_) channel->hold();
      channel->leave(locked);
    }
    holding_ = holding_ || another_round;
  }

  std::span<const SelectCase> cases_;
  /// The cases that can be ready, in the order in which they were visited.
  PointerList<const SelectCase> candidates_;
  LockSet locks_;
  /// The timeout or deadline that comes first, found when the select first has to wait.
  const SelectCase* earliest_ = nullptr;
  Clock::time_point deadline_ = no_deadline;
  /// Each case has a hold on its channel.
  bool holding_ = false;
};

/// Out of line, so that a select with a ready case sets up none of it.
[[gnu::noinline]] Choice visit_every_case(std::span<const SelectCase> cases) {
  return Selection(cases).run();
}

}  // namespace

std::size_t choose(const SelectCase* cases, std::size_t count) {
  schedule_point();
  Choice choice = try_a_likely_case({cases, count});
  if (!choice.is_made()) choice = visit_every_case({cases, count});
  if (choice.transfer == Transfer::closed && choice.winner->direction == ChanSide::send)
    throw_channel_closed();
  return static_cast<std::size_t>(choice.winner - cases);
}

}  // namespace ramie::detail
