#pragma once

// The stacks and schedulers that make Boost.Fiber as fast as it can be.

#include <chrono>
#include <cstddef>
#include <deque>
#include <latch>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/barrier.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>

#include "harness/harness.hpp"

namespace bench {

namespace fibers = boost::fibers;

/// Unguarded stacks from a free list per thread. Boost's own pooled_fixedsize_stack is not thread-safe.
/// The members are not inlined, lest a fiber that has migrated use its former thread's list.
class PooledStack {
 public:
  [[gnu::noinline]] static boost::context::stack_context allocate() {
    boost::context::stack_context stack;
    stack.size = stack_size;
    if (free_tops_.empty()) {
      stack.sp = new std::byte[stack_size] + stack_size;
    } else {
      stack.sp = free_tops_.back();
      free_tops_.pop_back();
    }
    return stack;
  }

  [[gnu::noinline]] static void deallocate(boost::context::stack_context& stack) noexcept {
    free_tops_.push_back(stack.sp);
  }

 private:
  static constexpr std::size_t stack_size = 16 * 1024 + 256;  // The odd size spreads the tops over the cache.
  static inline thread_local std::vector<void*> free_tops_;
};

template <class F>
fibers::fiber start(F body, fibers::launch policy = fibers::launch::post) {
  return {policy, std::allocator_arg, PooledStack{}, std::move(body)};
}

/// Runs the newest fiber first and steals the oldest. Boost's own schedulers unfold a tree breadth first,
/// which takes gigabytes of stack and is many times slower.
class DepthFirst final : public fibers::algo::algorithm {
 public:
  struct alignas(64) Queue {
    fibers::detail::spinlock lock;
    std::deque<fibers::context*> ready;
  };

  DepthFirst(std::vector<Queue>& queues, int thread) : queues_(queues), own_(queues[thread]) {}

  void awakened(fibers::context* fiber) noexcept override {
    if (fiber->is_context(fibers::type::pinned_context)) return pinned_.push_back(fiber);
    fiber->detach();
    const std::lock_guard guard(own_.lock);
    own_.ready.push_back(fiber);
  }

  fibers::context* pick_next() noexcept override {
    // The dispatcher is pinned, and is what frees the stacks of ended fibers, so it gets regular turns.
    if (++picks_ % 32 != 0 || pinned_.empty()) {
      if (fibers::context* fiber = take(own_)) return fiber;
      if (fibers::context* fiber = take(queues_[++victim_ % queues_.size()])) return fiber;
    }
    if (pinned_.empty()) return nullptr;
    fibers::context* fiber = pinned_.front();
    pinned_.pop_front();
    return fiber;
  }

  [[nodiscard]] bool has_ready_fibers() const noexcept override {
    const std::lock_guard guard(own_.lock);
    return !own_.ready.empty() || !pinned_.empty();
  }

  // An idle thread spins, as it does under Boost's work_stealing.
  void suspend_until(const std::chrono::steady_clock::time_point& /*deadline*/) noexcept override {}
  void notify() noexcept override {}

 private:
  fibers::context* take(Queue& queue) {
    const std::lock_guard guard(queue.lock);
    if (queue.ready.empty()) return nullptr;
    const bool newest = &queue == &own_;
    fibers::context* fiber = newest ? queue.ready.back() : queue.ready.front();
    newest ? queue.ready.pop_back() : queue.ready.pop_front();
    fibers::context::active()->attach(fiber);
    return fiber;
  }

  std::vector<Queue>& queues_;
  Queue& own_;
  std::deque<fibers::context*> pinned_;
  std::size_t picks_ = 0;
  std::size_t victim_ = 0;
};

/// Calls `install(thread)` on this thread and on `procs - 1` new ones. Those are left running, because a
/// scheduler may not end while another can still steal from it.
template <class Install>
void start_threads(int procs, Install install) {
  static std::latch installed(procs);
  for (int thread = 1; thread < procs; ++thread) {
    std::thread([install, thread] {
      install(thread);
      installed.arrive_and_wait();
      fibers::barrier(2).wait();
    }).detach();
  }
  install(0);
  installed.arrive_and_wait();
}

/// On one thread the default scheduler is the fastest.
template <void (*workload)(Trial&)>
void in_order(Trial& trial) {
  if (trial.procs > 1) {
    start_threads(trial.procs,
                  [&](int) { fibers::use_scheduling_algorithm<fibers::algo::work_stealing>(trial.procs); });
  }
  workload(trial);
}

template <void (*workload)(Trial&)>
void depth_first(Trial& trial) {
  static std::vector<DepthFirst::Queue> queues(trial.procs);
  start_threads(trial.procs,
                [](int thread) { fibers::use_scheduling_algorithm<DepthFirst>(queues, thread); });
  workload(trial);
}

}  // namespace bench
