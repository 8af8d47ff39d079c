#include "runtime/scheduler/processor.hpp"

#include <array>

namespace ramie::detail {
namespace {

/// Scheduling decisions between reviews. The monitor asks for one each millisecond besides.
constexpr std::uint64_t review_period = 128;

/// Each aged fiber may open a new branch of a tree while the present one stays in memory, so this is as long
/// as fairness allows.
constexpr Duration aging_period = 10ms;

/// Long enough that seizing the processor again, if it is still needed, costs next to nothing.
constexpr Duration sharing_period = 1ms;

}  // namespace

void Processor::review(TimePoint now) noexcept {
  review_at_ = switches.get() + review_period;
  if (sharing() && now >= sharing_until_) sharing_.store(false, relaxed);
  pull_ready();
  if (!ready_.empty() || !fresh_.empty()) expose_next();
  ready_first_ = !ready_first_ && !ready_.empty();
}

Fiber* Processor::take_aged(TimePoint now) noexcept {
  if (now >= next_aging_) {
    next_aging_ = now + aging_period;
    aging_ = fresh_.waiting_since(aging_mark_) || !global_.fresh.empty();
    aging_mark_ = fresh_.mark();
    aging_size_ = Queue::capacity;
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

bool Processor::pull(GlobalQueue& from, Queue& into, std::size_t most) noexcept {
  const std::size_t waiting = from.size();
  if (waiting == 0) return false;
  std::array<Fiber*, batch> fibers;
  const std::size_t share = std::min({waiting, most, std::size_t{Queue::capacity - into.size()}});
  const std::size_t count = share == 0 ? 0 : from.pop(index, std::span(fibers).first(share));
  for (Fiber* fiber : std::span(fibers).first(count)) {
    if (&into == &ready_) ready_frames_[ready_.next_index()] = fiber->resume_point.load(relaxed).context();
    into.push(fiber);
  }
  return count != 0;
}

bool Processor::pull_ready() noexcept {
  if (!pull(global_.ready, ready_, batch)) return false;
  mark_urgent();
  return true;
}

bool Processor::pull_fresh() noexcept { return pull(global_.fresh, fresh_, batch); }

void Processor::spill_ready(Fiber& fiber) noexcept {
  Fiber* const fibers[] = {&fiber};
  global_.ready.push(index, fibers);
}

void Processor::spill_fresh() noexcept {
  std::array<Fiber*, batch> oldest;
  if (const std::size_t count = fresh_.steal_half(oldest))
    global_.fresh.push(index, std::span(oldest).first(count));
}

bool Processor::shed_started() noexcept {
  if (!fresh_.empty() || !has_work()) return false;
  expose_next();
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

void Processor::start_sharing(TimePoint now) noexcept {
  sharing_until_ = now + sharing_period;
  sharing_.store(true, relaxed);
  expose_next();
}

std::size_t Processor::steal_from(Processor& victim, const Mark& mark, Appetite appetite) noexcept {
  std::array<Fiber*, 4 * batch> loot;
  const auto steal = [&](Queue& from, Queue::Mark since, Queue& into, std::size_t most) -> std::size_t {
    if (!victim.sharing() && !from.waiting_since(since)) return 0;
    const std::size_t count = from.steal_half(std::span(loot).first(most));
    for (Fiber* fiber : std::span(loot).first(count)) into.push(fiber);
    return count;
  };
  // Fresh fibers first: they have no stack to carry to another cache.
  std::size_t count =
      steal(victim.fresh_, mark.fresh, fresh_, appetite == Appetite::oldest ? 1 : loot.size());
  if (count == 0) count = steal(victim.ready_, mark.ready, ready_, loot.size());
  if (count != 0) steals.add();
  return count;
}

}  // namespace ramie::detail
