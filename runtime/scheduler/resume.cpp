// The slow way into and out of a fiber, through the worker's home context. It serves whatever the direct
// switch declines: a fiber still leaving another thread, a stack to fetch, unpack or guard, and sanitizers.

#include <cstdio>
#include <cstring>
#include <utility>

#include "runtime/fiber/compact.hpp"
#include "runtime/scheduler/switch.hpp"

namespace ramie::detail {
namespace {

/// Shorter than Fiber::describe(), so that the spawn site is not cut off.
[[gnu::cold]] void name_for_sanitizer(const Fiber& fiber) noexcept {
  const std::string name = fiber.quoted_name();
  const char* slash = std::strrchr(fiber.spawn_file, '/');
  char text[128];
  std::snprintf(text, sizeof text, "fiber %s %.24s%sat %.60s:%u", std::to_string(fiber.id).c_str(),
                name.c_str(), name.empty() ? "" : " ", slash != nullptr ? slash + 1 : fiber.spawn_file,
                fiber.spawn_line);
  sanitizer::set_name(*fiber.flow, text);
}

}  // namespace

Context Worker::prepare(Fiber& fiber) noexcept {
  ResumePoint point = fiber.resume_point.load(acquire);
  for (Backoff backoff; point.is_absent(); point = fiber.resume_point.load(acquire)) backoff.pause();
  if (!point.is_start()) {
    if (fiber.packed) resume_packed(fiber);
    return point.context();
  }

  StackPool* pool = fiber.own_stack_pool();
  if (pool != nullptr) {
    pool->take({&fiber.stack, 1});
  } else {
    fiber.stack = supplies.take_stack();
  }
  if (fiber.compact) start_compact(fiber);
  const std::size_t size = (pool != nullptr ? *pool : scheduler.bank.default_stacks).stack_size();
  fiber.supervised = scheduler.supervise_all || fiber.stack.has_moving_guard();
  if (fiber.flow != nullptr) sanitizer::open(*fiber.flow, fiber.stack.top, size);
  if (fiber.flow != nullptr && sanitizer::has_tsan()) name_for_sanitizer(fiber);
  return make_context(fiber.stack.top, size, fiber_entry);
}

void Worker::resume(Fiber& fiber) noexcept {
  const Context target = prepare(fiber);
  if (Processor* processor = lease.held()) processor->tick();
  set_running(*this, fiber);
  leaving = &home;

  if (!fiber.supervised) {
    arrive(jump(target, this));
  } else {
    // A supervised fiber switches to no other, so it is the one that comes back.
    const Stack stack = fiber.stack;
    sanitizer::Flow* flow = fiber.flow;
    if (stack.has_moving_guard()) pin_guard(stack);
    if (scheduler.trace) scheduler.trace->begin_run(fiber, lease.held());
    if (flow != nullptr) sanitizer::leave(&home_flow, *flow);
    const Arrival back = jump(target, this);
    const bool ended = spent.stack.top != nullptr;
    if (flow != nullptr) sanitizer::arrive(home_flow, ended ? nullptr : flow);
    if (scheduler.trace) scheduler.trace->end_run(ended ? nullptr : &fiber, lease.held());
    if (stack.has_moving_guard()) unpin_guard(stack);
    leaving->store(ResumePoint::at(back.fctx).via_home(), release);
  }
  if (spent.stack.top != nullptr) put_away_spent_stack();
}

void suspend_via_home(Worker& worker, Fiber& fiber, Fiber* successor) noexcept {
  const ThreadState saved = worker.thread_state.take();
  worker.leaving = &fiber.resume_point;
  const Context home = home_context(worker, successor);
  sanitizer::Flow* flow = fiber.flow;
  if (flow != nullptr) sanitizer::leave(flow, worker.home_flow);
  const Arrival transfer = jump(home, &worker);
  if (flow != nullptr) sanitizer::arrive(*flow, &static_cast<Worker*>(transfer.data)->home_flow);
  Worker& resumer = arrive(transfer);
  resumer.thread_state.put_back(saved);
  resumer.lease.leave();
}

void Worker::put_away_spent_stack() noexcept {
  const SpentStack done = std::exchange(spent, {});
  if (done.flow != nullptr) {
    sanitizer::close(*done.flow);
    delete done.flow;
  }
  if (done.pool == nullptr) return supplies.give_stack(done.stack);
  done.pool->give({&done.stack, 1});
  scheduler.bank.repay(1, *done.pool);
}

}  // namespace ramie::detail
