#include "runtime/scheduler/global_queue.hpp"

#include <concurrentqueue.h>

#include <optional>
#include <vector>

#include "runtime/os/fatal.hpp"
#include "runtime/os/sanitizer.hpp"

namespace ramie::detail {
namespace {

struct Traits : moodycamel::ConcurrentQueueDefaultTraits {
  // NOLINTBEGIN(readability-identifier-naming)
  /// A consumer moves on to the next producer after every batch, so that a busy one cannot starve the rest.
  static constexpr std::uint32_t EXPLICIT_CONSUMER_CONSUMPTION_QUOTA_BEFORE_ROTATE = 1;
  /// No implicit producers: those of threads that have exited are never recycled.
  static constexpr std::size_t INITIAL_IMPLICIT_PRODUCER_HASH_SIZE = 0;
  static constexpr std::size_t BLOCK_SIZE = 256;
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace

struct GlobalQueue::Parts {
  /// Made on first use, since a dequeue visits every producer.
  struct alignas(64) Tokens {
    std::optional<moodycamel::ProducerToken> producer;
    std::optional<moodycamel::ConsumerToken> consumer;
  };

  explicit Parts(std::size_t processors) : tokens(processors) {}

  void push(Tokens& own, std::span<Fiber* const> fibers) noexcept {
    const sanitizer::Unseen unseen;
    if (!own.producer) own.producer.emplace(queue);
    sanitizer::happens_before(this);  // ThreadSanitizer cannot see the queue's fences.
    if (!own.producer->valid() || !queue.enqueue_bulk(*own.producer, fibers.data(), fibers.size())) {
      fatal("out of memory for the global run queue");
    }
  }

  moodycamel::ConcurrentQueue<Fiber*, Traits> queue{0};
  std::vector<Tokens> tokens;
  /// Threads without a processor share one producer, which keeps their posts in order.
  Tokens shared;
};

GlobalQueue::GlobalQueue(std::size_t processors) : parts_(std::make_unique<Parts>(processors)) {}

GlobalQueue::~GlobalQueue() = default;

void GlobalQueue::push(std::size_t processor, std::span<Fiber* const> fibers) noexcept {
  parts_->push(parts_->tokens[processor], fibers);
  count_.add(fibers.size());
}

void GlobalQueue::push(Fiber& fiber) noexcept {
  Fiber* const fibers[] = {&fiber};
  const Locked locked(shared_lock_);
  parts_->push(parts_->shared, fibers);
  count_.add(1);
}

std::size_t GlobalQueue::pop(std::size_t processor, std::span<Fiber*> fibers) noexcept {
  auto& consumer = parts_->tokens[processor].consumer;
  if (!consumer) consumer.emplace(parts_->queue);
  const std::size_t count = parts_->queue.try_dequeue_bulk(*consumer, fibers.data(), fibers.size());
  if (count == 0) return 0;
  sanitizer::happens_after(parts_.get());
  count_.remove(count);
  return count;
}

}  // namespace ramie::detail
