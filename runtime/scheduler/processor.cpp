#include "runtime/scheduler/processor.hpp"

#include <array>
#include <utility>

namespace ramie::detail {
namespace {

/// Scheduling decisions between reviews. The monitor asks for one each millisecond besides.
constexpr std::uint64_t review_period = 128;

/// A processor is brisk while its runs average less than this. An atomic operation for each would then show,
/// and so would the reviews.
constexpr Duration brief_run = 250ns;
constexpr std::uint64_t brisk_review_period = 512;
constexpr std::uint32_t hidden_batch = 64;

/// Each aged fiber may open a new branch of a tree while the present one stays in memory, so this is as long
/// as fairness allows.
constexpr Duration aging_period = 10ms;

/// Long enough that seizing the processor again, if it is still needed, costs next to nothing.
constexpr Duration sharing_period = 1ms;

}  // namespace

void Processor::review(TimePoint now) noexcept {
  const std::uint64_t count = switches.get();
  const auto runs = static_cast<long>(count - std::exchange(switches_at_review_, count));
  const bool brisk = now - std::exchange(reviewed_at_, now) < runs * brief_run;
  review_at_ = count + (brisk ? brisk_review_period : review_period);
  if (sharing() && now >= sharing_until_) sharing_.store(false, relaxed);
  hideable_ = brisk && !sharing() ? hidden_batch : 0;
  pull_ready();
  if (ready_.size() != 0 || fresh_.size() != 0) expose_next();
  ready_first_ = !ready_first_ && ready_.size() != 0;
}

Fiber* Processor::take_aged(TimePoint now) noexcept {
  if (now >= next_aging_) {
    next_aging_ = now + aging_period;
    fresh_.expose();
    aging_ = fresh_.waiting_since(aging_mark_) || !global_.fresh.empty();
    aging_mark_ = fresh_.mark();
    aging_size_ = capacity;
  }
  // Aged fibers follow one another for as long as they spawn no more than they replace.
  aging_ = aging_ && fresh_.size() <= aging_size_;
  if (!aging_) return nullptr;
  Fiber* fiber = nullptr;
  if (global_.fresh.empty() || global_.fresh.pop(index, {&fiber, 1}) == 0) {
    if (fresh_.waiting_since(aging_mark_)) fiber = fresh_.pop_oldest();
  }
  aging_ = fiber != nullptr;
  aging_size_ = fresh_.size();
  return fiber;
}

bool Processor::pull_ready() noexcept {
  if (global_.ready.empty() || !ready_.has_room(batch)) return false;
  std::array<Fiber*, batch> fibers;
  const std::size_t count = global_.ready.pop(index, fibers);
  for (Fiber* fiber : std::span(fibers).first(count))
    append_ready(*fiber, fiber->resume_point.load(relaxed).context());
  if (count != 0) mark_urgent();
  return count != 0;
}

bool Processor::pull_fresh() noexcept {
  if (global_.fresh.empty()) return false;
  std::array<Fiber*, batch> fibers;
  const std::size_t count = global_.fresh.pop(index, fibers);
  for (Fiber* fiber : std::span(fibers).first(count)) push_fresh(*fiber);
  return count != 0;
}

void Processor::spill_ready(Fiber& fiber) noexcept {
  Fiber* const fibers[] = {&fiber};
  global_.ready.push(index, fibers);
}

void Processor::spill_fresh(Fiber& fiber) noexcept {
  std::array<Fiber*, batch> oldest;
  do {
    if (const std::size_t count = fresh_.steal_half(oldest))
      global_.fresh.push(index, std::span(oldest).first(count));
  } while (!fresh_.try_push(&fiber, hideable_));
}

bool Processor::shed_started() noexcept {
  if (fresh_.size() != 0 || !has_work()) return false;
  expose();
  std::array<Fiber*, batch> oldest;
  while (const std::size_t count = ready_.steal_half(oldest))
    global_.ready.push(index, std::span(oldest).first(count));
  return true;
}

void Processor::expose_next() noexcept {
  Fiber* fiber = next_.load(relaxed);
  if (fiber == nullptr) return;
  next_.store(nullptr, relaxed);
  push_ready(*fiber);
}

void Processor::expose() noexcept {
  const bool urgent = has_urgent_work();
  ready_.expose();  // After a steal, this moves them past the mark.
  if (urgent) mark_urgent();
  fresh_.expose();
  expose_next();
}

void Processor::start_sharing(TimePoint now) noexcept {
  sharing_until_ = now + sharing_period;
  sharing_.store(true, relaxed);
  hideable_ = 0;
  expose();
}

std::size_t Processor::steal_from(Processor& victim, const Mark& mark, Appetite appetite) noexcept {
  std::array<Fiber*, 4 * batch> loot;
  // Fresh fibers first: they have no stack to carry to another cache.
  std::size_t count = 0;
  if (victim.sharing() || victim.fresh_.waiting_since(mark.fresh)) {
    count = victim.fresh_.steal_half(std::span(loot).first(appetite == Appetite::oldest ? 1 : loot.size()));
    for (Fiber* fiber : std::span(loot).first(count)) push_fresh(*fiber);
  }
  if (count == 0 && (victim.sharing() || victim.ready_.waiting_since(mark.ready))) {
    count = victim.ready_.steal_half(loot);
    for (Fiber* fiber : std::span(loot).first(count)) push_ready(*fiber);
  }
  if (count != 0) steals.add();
  return count;
}

}  // namespace ramie::detail
