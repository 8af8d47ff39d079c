#include <ramie/detail/scope.hpp>

#include <algorithm>
#include <exception>
#include <utility>

#include <ramie/cancel.hpp>

#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {

Scope::Scope(Kind kind, TimePoint deadline) noexcept
    : owner_(&Waiter::current()),
      outer_(owner_->scope),
      deadline_(deadline),
      depth_(outer_ != nullptr ? outer_->depth_ + 1 : 1),
      exceptions_at_entry_(kind == Kind::open ? std::uncaught_exceptions() : 0),
      kind_(kind) {
  owner_->scope = this;
}

Scope::Reach Scope::reach(Waiter& waiter, const Scope* innermost) noexcept {
  const int exceptions = std::uncaught_exceptions();
  Reach reach{WaitState::uncancellable, no_deadline, false};
  for (const Scope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (scope->kind_ == Kind::shield || scope->exceptions_at_entry_ < exceptions) return reach;
    reach.depth = scope->depth_;
    reach.deadline = std::min(reach.deadline, scope->deadline_);
    reach.requested |= scope->requested_.load(seq_cst);  // Pairs with WaitState::open().
  }
  if (exceptions == 0 && waiter.is_fiber) {
    Fiber& fiber = Fiber::of(waiter);
    reach.depth = 0;
    reach.requested |= root_cancelled(fiber, *fiber.scheduler.load(relaxed));
  }
  return reach;
}

void Scope::cancel() noexcept {
  requested_.store(true, seq_cst);
  Locked locked(lock_);
  Waiter* claimed = owner_ != nullptr && owner_->state.claim_for_scope(depth_) ? owner_ : nullptr;
  locked.unlock();
  if (claimed != nullptr) claimed->wake();
}

Scope* Scope::detach(Waiter& waiter, Scope* base) noexcept {
  Scope* innermost = std::exchange(waiter.scope, base);
  if (innermost == base) return nullptr;
  for (Scope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    const Locked locked(scope->lock_);
    scope->owner_ = nullptr;
    if (base != nullptr) scope->depth_ -= base->depth_;
    if (scope->outer_ == base) scope->outer_ = nullptr;
  }
  return innermost;
}

void Scope::attach(Waiter& waiter, Scope& innermost, int more_exceptions) noexcept {
  Scope* base = std::exchange(waiter.scope, &innermost);
  for (Scope* scope = &innermost; scope != base; scope = scope->outer_) {
    const Locked locked(scope->lock_);
    scope->owner_ = &waiter;
    scope->exceptions_at_entry_ += more_exceptions;
    if (base != nullptr) scope->depth_ += base->depth_;
    if (scope->outer_ == nullptr) scope->outer_ = base;
  }
}

bool Scope::caused_cancellation() const noexcept {
  owner_->threw_cancelled = false;
  const Reach own{depth_, deadline_, requested_.load(relaxed)};
  return own.is_cancelled() && !reach(*owner_, outer_).is_cancelled();
}

void throw_cancelled() {
  observe_cancelled();
  Waiter::current().threw_cancelled = true;
  throw Cancelled{};
}

}  // namespace ramie::detail

namespace ramie {

bool cancelled() noexcept {
  using namespace detail;
  if (const Worker* worker = Worker::current()) [[likely]] {
    Fiber* fiber = worker->running_fiber();
    if (fiber != nullptr && is_plain(*fiber, *worker)) [[likely]]
      return root_cancelled(*fiber, worker->scheduler) && observe_cancelled();
  }
  Waiter& self = Waiter::current();
  return Scope::reach(self, self.scope).is_cancelled() && observe_cancelled();
}

}  // namespace ramie
