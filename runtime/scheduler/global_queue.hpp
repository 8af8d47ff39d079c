#pragma once

// Runnable fibers that belong to no processor, on moodycamel's ConcurrentQueue. That queue is FIFO only per
// producer, and a dequeue may fail while it holds something, so decisions to sleep go by size().

#include <cstddef>
#include <memory>
#include <span>

#include <ramie/detail/spin_lock.hpp>

#include "runtime/scheduler/queued_count.hpp"

namespace ramie::detail {

struct Fiber;

class GlobalQueue {
 public:
  explicit GlobalQueue(std::size_t processors);
  ~GlobalQueue();

  /// The holder of that processor only.
  void push(std::size_t processor, std::span<Fiber* const> fibers) noexcept;
  /// The holder of that processor only. Gives the count.
  std::size_t pop(std::size_t processor, std::span<Fiber*> fibers) noexcept;

  /// Anyone.
  void push(Fiber& fiber) noexcept;

  [[nodiscard]] std::size_t size() const noexcept { return count_.get(); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  alignas(64) QueuedCount count_;
  /// For the producer of those without a processor. Beside the count, which each of their pushes changes too.
  SpinLock shared_lock_;
};

}  // namespace ramie::detail
