#pragma once

// P: the right to run fibers, and the fibers waiting for it. They wait in three places:
//
//   next    one fiber, usually just woken by the running one. Handing over costs no atomic operation.
//   ready   fibers that were woken or have yielded, oldest first.
//   fresh   fibers not yet started. The holder takes the newest, so a tree runs depth first; thieves take
//           the oldest, which are its largest branches.
//
// While its fibers run too briefly to be worth moving one by one, each queue hides a few of those that are
// due next, which saves an atomic operation for each. A thief gets at hidden fibers, `next` among them, only
// by seizing the processor.
//
// Unless a comment says otherwise, only the holder calls, from inside its lease.

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/prefetch.hpp"
#include "runtime/os/time.hpp"
#include "runtime/scheduler/cooldown.hpp"
#include "runtime/scheduler/counter.hpp"
#include "runtime/scheduler/fresh_queue.hpp"
#include "runtime/scheduler/global_queue.hpp"
#include "runtime/scheduler/ready_queue.hpp"

namespace ramie::detail {

/// What no processor has room for, and what threads without one have posted.
struct GlobalQueues {
  explicit GlobalQueues(std::size_t processors) : ready(processors), fresh(processors) {}
  [[nodiscard]] bool empty() const noexcept { return ready.empty() && fresh.empty(); }

  /// Served in turn with local work.
  GlobalQueue ready;
  /// Served when there is nothing else, and by age: starting these eagerly would unfold trees breadth first.
  GlobalQueue fresh;
};

class alignas(128) Processor {
 public:
  Processor(std::size_t position, GlobalQueues& global) noexcept : index(position), global_(global) {}

  void push_woken(Fiber& fiber) noexcept {
    if (next_.load(relaxed) == nullptr && !sharing()) [[likely]] {
      next_.store(&fiber, relaxed);
    } else {
      push_ready(fiber);
    }
  }

  void push_ready(Fiber& fiber) noexcept { push_ready(fiber, fiber.resume_point.load(relaxed).context()); }

  /// `frames` is about where its stack ends, for the prefetcher.
  void push_ready(Fiber& fiber, const void* frames) noexcept {
    // The rest is kept for pull_ready(), or a full queue of yielders would shut the global queue out.
    if (!ready_.has_room(2 * batch)) [[unlikely]]
      return spill_ready(fiber);
    append_ready(fiber, frames);
  }

  /// push_ready() for the running fiber. Alone, it is due next, and so can be hidden at no cost.
  [[gnu::always_inline]] void push_yielder(Fiber& fiber, const void* frames) noexcept {
    if (!ready_.has_hidden() && hideable_ != 0 && !has_work()) [[unlikely]]
      return next_.store(&fiber, relaxed);
    push_ready(fiber, frames);
  }

  [[gnu::always_inline]] void push_fresh(Fiber& fiber) noexcept {
    if (!fresh_.try_push(&fiber, hideable_)) [[unlikely]]
      spill_fresh(fiber);
  }

  /// Counts one scheduling decision. True if it is time for a review().
  bool tick() noexcept { return switches.add() >= review_at_; }
  [[nodiscard]] bool review_due() const noexcept { return switches.get() >= review_at_; }

  [[gnu::always_inline]] Fiber* take() noexcept {
    Fiber* fiber = next_.load(relaxed);
    if (fiber == nullptr) return take_queued();
    next_.store(nullptr, relaxed);
    return fiber;
  }

  Fiber* take_queued() noexcept {
    if (ready_first_) {
      if (Fiber* fiber = take_ready()) return fiber;
      ready_first_ = false;
    }
    if (Fiber* fiber = take_newest()) return fiber;
    return take_ready();
  }

  /// take() for after a fiber has ended. A fresh one can have its stack with no switch, so that goes first,
  /// and a parent that collects its children's results is resumed once instead of after each.
  [[gnu::always_inline]] Fiber* take_sibling() noexcept {
    if (!ready_first_) [[likely]] {
      if (Fiber* fiber = take_newest()) [[likely]]
        return fiber;
    }
    return take();
  }

  [[nodiscard]] bool is_newest(Fiber& fiber) const noexcept { return fresh_.is_newest(&fiber); }
  [[gnu::always_inline]] Fiber* take_newest() noexcept { return fresh_.pop(hideable_); }

  /// Keeps take() fair: ends a chain of wake-ups, gives the other queue its turn, and calls pull_ready().
  void review(TimePoint now) noexcept;

  /// A fresh fiber that has been passed over for too long; or null.
  Fiber* take_aged(TimePoint now) noexcept;

  /// Move a batch of a global queue here, and say whether there was any.
  bool pull_ready() noexcept;
  bool pull_fresh() noexcept;

  /// Notes that what is in `ready` now has come from outside, and should not wait for long.
  void mark_urgent() noexcept { urgent_.store(ready_.mark(), relaxed); }

  /// The holder, or whoever has seized the processor. Puts every fiber where a thief can reach it.
  void expose() noexcept;

  /// The same callers. For a while, woken fibers go where thieves can reach them, and thieves do not wait.
  void start_sharing(TimePoint now) noexcept;

  /// Moves every fiber that has started to the global queue, unless there are fresh ones. True if any moved.
  bool shed_started() noexcept;

  /// Anyone: what was waiting here at one moment.
  struct Mark {
    std::uint64_t switches = 0;
    QueueMark ready;
    QueueMark fresh;
    bool had_hidden = false;
  };
  [[nodiscard]] Mark mark() const noexcept {
    return {switches.get(), ready_.mark(), fresh_.mark(), has_hidden()};
  }

  // Anyone; the answers are hints.
  [[nodiscard]] std::size_t queued() const noexcept {
    return ready_.size() + fresh_.size() + (next_.load(relaxed) != nullptr ? 1 : 0);
  }
  [[nodiscard]] bool has_work() const noexcept { return queued() != 0; }
  [[nodiscard]] bool is_worth_robbing(TimePoint now) const noexcept {
    return togetherness.lasts_at(now) && !sharing() ? fresh_.size() != 0 : has_work();
  }
  [[nodiscard]] bool has_urgent_work() const noexcept { return ready_.waiting_since(urgent_.load(relaxed)); }
  [[nodiscard]] bool sharing() const noexcept { return sharing_.load(relaxed); }
  [[nodiscard]] bool hidden_stuck_since(const Mark& mark) const noexcept {
    return mark.had_hidden && switches.get() == mark.switches && has_hidden();
  }
  [[nodiscard]] bool waiting_since(const Mark& mark) const noexcept {
    return ready_.waiting_since(mark.ready) || fresh_.waiting_since(mark.fresh) || hidden_stuck_since(mark);
  }

  /// How many fresh fibers a thief takes.
  /// In a tree, the oldest is about half the work, and the older half is nearly all of it.
  enum class Appetite : std::uint8_t { oldest, half };

  /// With empty queues: takes up to half of a queue of `victim` that has kept a fiber waiting since `mark`.
  /// Gives the number taken.
  std::size_t steal_from(Processor& victim, const Mark& mark, Appetite appetite = Appetite::half) noexcept;

  const std::size_t index;
  /// Null while it is idle.
  Atomic<Worker*> holder{nullptr};
  Counter switches;

 private:
  static constexpr std::uint32_t capacity = 2048;
  /// The most fibers that move between queues at once.
  static constexpr std::uint32_t batch = 128;

  [[nodiscard]] bool has_hidden() const noexcept {
    return next_.load(relaxed) != nullptr || ready_.has_hidden() || fresh_.has_hidden();
  }

  void append_ready(Fiber& fiber, const void* frames) noexcept {
    ready_frames_[ready_.push_index()] = frames;
    ready_.push(&fiber);
  }

  /// Asks for the memory of a fiber further back, which may have been stolen and so must not be read.
  [[gnu::always_inline]] Fiber* take_ready() noexcept {
    constexpr std::uint32_t lead = 2;
    const std::uint32_t ahead = ready_.pop_index(lead);
    prefetch_lines(ready_.peek(ahead), 2);
    prefetch_lines(ready_frames_[ahead], lines_to_resume);
    return ready_.pop(hideable_);
  }

  void expose_next() noexcept;
  void spill_ready(Fiber& fiber) noexcept;
  void spill_fresh(Fiber& fiber) noexcept;

  std::uint64_t review_at_ = 0;
  Atomic<Fiber*> next_{nullptr};
  /// The size of the batches that the queues hide.
  std::uint32_t hideable_ = 0;
  bool ready_first_ = false;
  Atomic<bool> sharing_{false};
  ReadyQueue<Fiber*, capacity> ready_;
  FreshQueue<Fiber*, capacity> fresh_;
  std::array<const void*, capacity> ready_frames_{};

  GlobalQueues& global_;
  Atomic<QueueMark> urgent_{};
  TimePoint reviewed_at_;
  std::uint64_t switches_at_review_ = 0;
  TimePoint sharing_until_;
  TimePoint next_aging_;
  QueueMark aging_mark_;
  /// While aged fibers are being served: the size that `fresh` must have shrunk to for another to follow.
  std::size_t aging_size_ = 0;
  bool aging_ = false;

 public:
  /// While it lasts, thieves leave the fibers that have started here together, unless it is sharing.
  Cooldown togetherness;
  Counter steals;
  Counter failed_searches;
};

}  // namespace ramie::detail
