#include "src/parallel/dealer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "src/parallel/crowding.hpp"

namespace ramie::detail {

namespace {

using namespace std::chrono_literals;

constexpr WaitReason standing_by{"work in a parallel loop"};

// A costly stretch of iterations is spread over several chunks even when cheap ones came before it.
constexpr std::uint64_t min_chunks_per_proc = 16;
constexpr std::uint64_t small_chunk = 8;

// Bodies that queue on one lock must not cost a fiber each. Past the limit, lanes are added only when the
// whole loop has stalled, and for longer each time.
constexpr std::size_t first_lane_limit = 1024;
constexpr Clock::duration patience_per_lane = 2us;

// How long the standby waits before it looks again whether a lane has parked inside a chunk.
constexpr Clock::duration first_look = 200us;
constexpr Clock::duration slowest_look = 10ms;

std::uint64_t largest_chunk(std::uint64_t count, std::uint64_t procs) noexcept {
  return procs <= 1 ? count : std::max(count / (procs * min_chunks_per_proc), small_chunk);
}

}  // namespace

Dealer::Dealer(std::uint64_t count, int procs) noexcept
    : procs_(static_cast<std::uint64_t>(procs)),
      largest_chunk_(largest_chunk(count, procs_)),
      lane_limit_(std::max<std::size_t>(first_lane_limit, procs_)),
      fresh_{0, count} {}

Span Dealer::cut_chunk(std::uint64_t grain) noexcept {
  if (stopped_) return {};
  Span& source = taken_back_.empty() ? fresh_ : taken_back_.back();
  std::uint64_t size = std::min({grain, largest_chunk_, source.size()});
  // Chunks shrink towards the end, so that the lanes finish together.
  if (shared_ && procs_ > 1 && size > source.size() / (2 * procs_)) size = source.size() / (2 * procs_) + 1;
  const Span chunk{source.begin, source.begin + size};
  source.begin = chunk.end;
  if (source.empty() && !taken_back_.empty()) taken_back_.pop_back();
  return chunk;
}

void Dealer::set_listed(Lane& lane, bool listed) noexcept {
  if (lane.listed == listed) return;
  lane.listed = listed;
  lane.listing.data = &lane;
  listed ? listed_.push(lane.listing) : listed_.withdraw(lane.listing);
}

Dealer::Deal Dealer::deal(Lane& lane, std::uint64_t grain) noexcept {
  WakeList woken;
  const Locked locked(guard_);
  const Span chunk = cut_chunk(grain);
  set_listed(lane, chunk.size() > 1);
  if (chunk.empty()) {
    --lanes_;
    if (latest_ == lane.listing.waiter) latest_ = nullptr;
    standby_.claim_all(woken);
    return {chunk, false, shared_};
  }
  ++deals_;
  latest_ = lane.listing.waiter;
  lane.cursor = {Cursor::Position{chunk.begin + 1}, Cursor::Position{chunk.end}};
  const bool recruit = !has_standby_ && procs_ != 0 && may_have_work();
  if (recruit) has_standby_ = true;
  return {chunk, recruit, shared_};
}

void Dealer::take_back_from_parked_lanes() {
  for (WaitNode* node = listed_.front(); node != nullptr;) {
    Lane& lane = *static_cast<Lane*>(std::exchange(node, node->next)->data);
    WaitState& wait = lane.listing.waiter->state;
    if (!wait.try_freeze()) continue;
    const Span rest{static_cast<std::uint64_t>(lane.cursor.next),
                    static_cast<std::uint64_t>(lane.cursor.end)};
    lane.cursor.end = lane.cursor.next;
    wait.thaw();
    set_listed(lane, false);
    if (!rest.empty()) taken_back_.push_back(rest);
  }
}

/// Whether the loop is getting on, and another lane would only take turns with it on the same cores.
bool Dealer::would_crowd() const noexcept {
  return latest_ != nullptr && is_on_a_thread(Fiber::of(*latest_)) && cores_are_taken();
}

bool Dealer::stand_by() {
  std::uint64_t deals_seen = 0;
  for (Clock::duration look = first_look;; look = std::min(2 * look, slowest_look)) {
    Locked locked(guard_);
    if (stopped_) return false;
    take_back_from_parked_lanes();
    if (!may_have_work()) {
      has_standby_ = false;
      return false;
    }
    const bool wanted = has_work() && !would_crowd();
    if (wanted && lanes_ >= lane_limit_ && deals_ == deals_seen) lane_limit_ *= 2;
    if (wanted && lanes_ < lane_limit_) {
      ++lanes_;
      has_standby_ = false;
      shared_ = true;
      return true;
    }
    deals_seen = wanted ? deals_ : 0;
    const Timeout delay = wanted ? patience_per_lane * static_cast<Clock::rep>(lane_limit_) : look;
    if (standby_.wait(locked, standing_by, delay.deadline()).status == WaitStatus::cancelled) return false;
  }
}

void Dealer::no_standby() noexcept {
  const Locked locked(guard_);
  has_standby_ = false;
}

void Dealer::stop(Lane& lane) noexcept {
  const Locked locked(guard_);
  stopped_ = true;
  set_listed(lane, false);
}

}  // namespace ramie::detail
