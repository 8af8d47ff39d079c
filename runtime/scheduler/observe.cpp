#include "runtime/scheduler/observe.hpp"

#include "runtime/scheduler/scheduler.hpp"
#include "runtime/trace/trace.hpp"

namespace ramie::detail {
namespace {

void observe(Fiber& fiber, TraceEvent::Kind kind) noexcept {
  if (fiber.flow != nullptr) sanitizer::happens_before(fiber.flow);
  if (const auto& trace = fiber.scheduler.load(relaxed)->trace) trace->made_runnable(fiber, kind);
}

}  // namespace

void observe_launch(Fiber& fiber) noexcept {
  if (sanitizer::active()) {
    const sanitizer::Unseen unseen;
    fiber.flow = new sanitizer::Flow;
  }
  observe(fiber, TraceEvent::Kind::spawn);
}

void observe_supervised_wake(Fiber& fiber) noexcept { observe(fiber, TraceEvent::Kind::wake); }

bool observe_cancelled() noexcept {
  if (!sanitizer::has_tsan()) return true;
  Waiter& self = Waiter::current();
  sanitizer::happens_after(&self.cancel_requested);
  if (self.is_fiber) sanitizer::happens_after(&Fiber::of(self).scheduler.load(relaxed)->stage);
  return true;
}

}  // namespace ramie::detail
