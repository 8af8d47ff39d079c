// A generator's steps. The body runs as part of its consumer, and borrows that one's waiter; but the scopes
// it opens and the exceptions it handles are its own, and are set aside whenever it yields.

#include <stdexcept>
#include <system_error>
#include <utility>

#include <ramie/detail/coroutine.hpp>

#include "runtime/fiber/fault_handler.hpp"
#include "runtime/fiber/thread_waiter.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/wait.hpp"
#include "src/generator/flows.hpp"

namespace ramie::detail {
namespace {

/// Looking these up would take as long as the switch.
struct ThisThread {
  ExceptionState* exceptions = nullptr;
  Waiter* waiter = nullptr;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThisThread this_thread;

/// Out of line, as the caller may have changed threads.
[[gnu::noinline]] void prepare_this_thread() noexcept {
  if (this_thread.exceptions != nullptr) return;
  this_thread = {reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals()),
                 &ThreadWaiter::of_this_thread()};
  if (Worker::current() == nullptr) {
    static thread_local const FaultWatch watch(nullptr);
  }
}

inline bool is_thread_plain() noexcept {
  return this_thread.exceptions != nullptr && this_thread.exceptions->empty();
}

/// Only a few steps can be under way at once on stacks with moving guards.
void pin_or_throw(Stack stack) {
  if (try_pin_guard(stack)) return;
  throw std::system_error(std::make_error_code(std::errc::not_enough_memory),
                          "ramie: too many generators are in the middle of a step to guard their stacks; "
                          "raise vm.max_map_count");
}

}  // namespace

[[gnu::always_inline]] inline void Coroutine::note_consumer() noexcept {
  Fiber* fiber = fiber_on(Worker::current());
  consumer_ = fiber != nullptr ? fiber : this_thread.waiter;
  consumer_scope_ = consumer_->scope;
}

void Coroutine::take_exceptions() noexcept {
  ExceptionState& exceptions = *this_thread.exceptions;
  std::swap(exceptions.caught, caught_);
  consumer_uncaught_ = exceptions.uncaught;
  exceptions.uncaught += uncaught_;
}

/// Out of line, so that it finds the thread afresh.
[[gnu::noinline]] void Coroutine::restore_exceptions() noexcept {
  ExceptionState& exceptions = *this_thread.exceptions;
  std::swap(exceptions.caught, caught_);
  uncaught_ = std::exchange(exceptions.uncaught, consumer_uncaught_) - consumer_uncaught_;
}

/// enter() and leave() move no exception state, so they serve only while there is none on either side.
bool Coroutine::needs_care() const noexcept {
  return Stack{top_}.has_moving_guard() || flows_ != nullptr || caught_ != nullptr ||
         (uncaught_ | consumer_uncaught_) != 0;
}

[[gnu::always_inline]] inline bool Coroutine::is_on_own_stack() const noexcept {
  return address_of(top_) - stack_pointer() < reach_;
}

[[gnu::noinline]] Coroutine::Delivery Coroutine::enter() {
  if (phase_ != Phase::suspended || !is_thread_plain()) [[unlikely]]
    return enter_slowly();
  phase_ = Phase::running;
  note_consumer();
  return bare_jump<Delivery>()(with_pooled_flags(other_side_), nullptr);
}

[[gnu::noinline]] Coroutine::Delivery Coroutine::leave() {
  if (phase_ != Phase::running || !is_on_own_stack() || consumer_->scope != consumer_scope_ ||
      !is_thread_plain()) [[unlikely]] {
    return leave_slowly();
  }
  phase_ = Phase::suspended;
  return bare_jump<Delivery>()(with_pooled_flags(other_side_), nullptr);
}

[[gnu::noinline]] Coroutine::Delivery Coroutine::enter_slowly() {
  if (phase_ == Phase::done) return {nullptr, 1};
  if (phase_ >= Phase::running) {
    throw std::logic_error("ramie: the generator is already running; call next() from one place at a time");
  }
  const Stack stack{top_};
  if (stack.has_moving_guard()) pin_or_throw(stack);
  return enter_with_care(Phase::running);
}

Coroutine::Delivery Coroutine::enter_with_care(Phase phase) {
  const Stack stack{top_};
  const bool is_fresh = std::exchange(phase_, phase) == Phase::fresh;
  if (is_fresh) {
    other_side_ = make_context(reinterpret_cast<std::byte*>(GeneratorLabel::on(stack)), pool_.stack_size(),
                               [](Arrival from) { static_cast<Coroutine*>(from.data)->main(from.fctx); });
  }
  prepare_this_thread();
  const unsigned earlier_uncaught = consumer_uncaught_;
  note_consumer();
  take_exceptions();
  if (phase == Phase::running && needs_care()) phase_ = Phase::running_with_care;
  if (Scope* scopes = std::exchange(scopes_, nullptr)) {
    Scope::attach(*consumer_, *scopes, static_cast<int>(consumer_uncaught_ - earlier_uncaught));
  }

  if (flows_ != nullptr) flows_->enter(*consumer_);
  const Arrival back = jump(other_side_, is_fresh || phase == Phase::dropping ? this : nullptr);
  if (flows_ != nullptr) flows_->come_back(*consumer_, back.data != nullptr);
  if (stack.has_moving_guard()) unpin_guard(stack);
  return {back.fctx, address_of(back.data)};
}

[[gnu::noinline]] Coroutine::Delivery Coroutine::leave_slowly() {
  if (phase_ < Phase::running || phase_ == Phase::done || !is_on_own_stack()) {
    throw std::logic_error(
        "ramie: a generator's yield may be called only from its own body, not from another "
        "fiber or generator; pass the values through a channel or a loop");
  }
  if (phase_ == Phase::dropping) throw_dropped();
  prepare_this_thread();
  scopes_ = Scope::detach(*consumer_, consumer_scope_);
  restore_exceptions();
  phase_ = scopes_ != nullptr || needs_care() ? Phase::suspended_with_care : Phase::suspended;

  if (flows_ != nullptr) sanitizer::leave(&flows_->body, flows_->consumer);
  const Arrival back = jump(other_side_, nullptr);
  if (flows_ != nullptr) sanitizer::arrive(flows_->body, &flows_->consumer);
  return {back.fctx, address_of(back.data)};
}

void Coroutine::main(void* consumer_context) noexcept {
  if (flows_ != nullptr) sanitizer::arrive(flows_->body, &flows_->consumer);
  other_side_ = consumer_context;
  try {
    run();
  } catch (...) {
    failure_ = std::current_exception();
  }
  prepare_this_thread();
  restore_exceptions();
  if (flows_ != nullptr) sanitizer::leave(nullptr, flows_->consumer);
  jump(other_side_, this);
  __builtin_unreachable();
}

void Coroutine::throw_dropped() {
  constexpr unsigned patience = 1'000;
  if (++refusals_to_end_ > patience) {
    fatal(describe() +
          " was dropped, but keeps catching Cancelled and yielding; rethrow from its catch (...)");
  }
  throw_cancelled();
}

}  // namespace ramie::detail
