// A generator holds a stack from its construction until its body has ended.

#include <stdexcept>
#include <system_error>
#include <utility>

#include <ramie/cancel.hpp>
#include <ramie/detail/coroutine.hpp>
#include <ramie/detail/spawn.hpp>

#include "runtime/fiber/overflow.hpp"
#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/exception_text.hpp"
#include "runtime/scheduler/scheduler.hpp"
#include "runtime/scheduler/settings.hpp"
#include "runtime/scheduler/worker.hpp"
#include "src/generator/flows.hpp"

namespace ramie::detail {
namespace {

StackPool& pool_for(std::size_t stack_size) {
  if (stack_size != 0) {
    return StackPool::of(
        checked_stack_size(static_cast<std::int64_t>(stack_size), "GeneratorOptions::stack_size"));
  }
  if (const Worker* worker = Worker::current()) return worker->scheduler.bank.default_stacks;
  static StackPool& outside_a_runtime = StackPool::of(default_stack_size());
  return outside_a_runtime;
}

/// Outside a runtime no monitor trims the pool, so a thread does it once it has left this many stacks idle.
constexpr int most_idle_stacks = 1'024;
constinit thread_local int idle_stacks = 0;

}  // namespace

Coroutine::Coroutine(std::size_t stack_size, SourceSite site) : pool_(pool_for(stack_size)) {
  auto flows = sanitizer::active() ? std::make_unique<Flows>() : nullptr;
  if (!pool_.reserve(1)) throw std::system_error(Error::no_address_space, "ramie: cannot make a generator");
  Stack stack;
  pool_.take({&stack, 1});
  if (idle_stacks != 0) --idle_stacks;
  top_ = stack.top;
  reach_ = pool_.stack_size() + page_size;
  *GeneratorLabel::on(stack) = {GeneratorLabel::in_use, site, pool_.stack_size()};
  if (flows) sanitizer::open(flows->body, top_, pool_.stack_size());
  flows_ = flows.release();
}

Coroutine::~Coroutine() { release_stack(); }

[[gnu::noinline]] void Coroutine::release_stack() noexcept {
  if (top_ == nullptr) return;
  const Stack stack{std::exchange(top_, nullptr)};
  if (const std::unique_ptr<Flows> flows{std::exchange(flows_, nullptr)}) sanitizer::close(flows->body);
  GeneratorLabel::on(stack)->mark = 0;
  pool_.give({&stack, 1});
  pool_.unreserve(1);
  if (Worker::current() == nullptr && ++idle_stacks == most_idle_stacks) {
    idle_stacks = 0;
    StackPool::wipe_all();
  }
}

void Coroutine::finish() {
  phase_ = Phase::done;
  release_stack();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Coroutine::Drop::operator()(Coroutine* coroutine) const noexcept {
  const Shield shield;
  const Phase phase = coroutine->phase_;
  if (phase == Phase::suspended || phase == Phase::suspended_with_care) {
    const Stack stack{coroutine->top_};
    if (stack.has_moving_guard()) pin_guard(stack);
    Waiter& self = Waiter::current();
    const bool threw_cancelled = self.threw_cancelled;
    coroutine->enter_with_care(Phase::dropping);
    if (coroutine->failure_ && !is_cancellation(coroutine->failure_)) {
      report("nobody saw the exception that ended " + coroutine->describe() + ": " +
             exception_text(coroutine->failure_));
    }
    self.threw_cancelled = threw_cancelled;
  } else if (phase != Phase::fresh && phase != Phase::done) {
    fatal(coroutine->describe() +
          " was destroyed while its body was running; keep it until next() has returned");
  }
  delete coroutine;
}

std::string Coroutine::describe() const {
  const SourceSite site = GeneratorLabel::on({top_})->site;
  return "the generator made at " + std::string(site.file) + ':' + std::to_string(site.line);
}

void throw_input_needed() {
  throw std::logic_error("ramie: the generator's body expects a value that has no default; call next(value)");
}

}  // namespace ramie::detail
