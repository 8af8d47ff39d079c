#include <memory>
#include <optional>
#include <stdexcept>

#include <ramie/cancel.hpp>
#include <ramie/detail/group.hpp>
#include <ramie/detail/loop.hpp>
#include <ramie/runtime.hpp>

#include "src/parallel/dealer.hpp"
#include "src/parallel/grain.hpp"
#include "src/parallel/partials.hpp"

namespace ramie::detail {

namespace {

constexpr WaitReason finishing{"the other bodies of a parallel loop"};

/// One run of a parallel loop. It lives on its caller's stack.
class Loop {
 public:
  Loop(std::uint64_t count, LoopBody& body, SourceSite site) noexcept
      : count_(count), body_(body), site_(site), dealer_(count, procs()) {}

  std::unique_ptr<Partial> run() {
    take_part();
    // An only child that has not started is the standby, and there is no other lane for it to relieve.
    if (!helpers_.try_retract()) helpers_.wait(finishing);
    if (!failed_.load(relaxed)) return whole_ != nullptr ? std::move(whole_) : partials_.take();
    if (const auto failure = helpers_.reset()) std::rethrow_exception(failure->exception);
    throw_cancelled();
  }

 private:
  void take_part() noexcept {
    std::optional<Lane> on_stack;
    std::unique_ptr<Lane> on_heap;
    if (Waiter::current().stack_may_move()) on_heap = std::make_unique<Lane>();
    Lane& lane = on_heap != nullptr ? *on_heap : on_stack.emplace();
    try {
      run_chunks(lane);
    } catch (...) {
      fail(lane);
    }
  }

  void run_chunks(Lane& lane) {
    std::unique_ptr<Partial> partial;
    Span covered;
    for (Grain grain(count_);;) {
      schedule_point();
      const auto [chunk, needs_standby, shared] = dealer_.deal(lane, grain.size());
      if (chunk.empty()) break;
      if (shared || grain.begins_step()) throw_if_cancelled();
      if (needs_standby) recruit(shared);
      if (chunk.begin != covered.end) {
        keep(covered, std::move(partial));
        covered.begin = chunk.begin;
      }
      body_.run(chunk.begin, lane.cursor, partial);
      covered.end = static_cast<std::uint64_t>(lane.cursor.end);
      grain.adapt(covered.end - chunk.begin, shared);
    }
    keep(covered, std::move(partial));
  }

  void keep(Span span, std::unique_ptr<Partial> partial) {
    if (partial == nullptr) return;
    if (span.size() == count_) {
      whole_ = std::move(partial);
    } else {
      partials_.add(span, std::move(partial));
    }
  }

  /// At the runtime's limits the loop goes on with the lanes it has.
  void recruit(bool shared) {
    Error refusal{};
    FiberCell* cell = draft_fiber({site_}, refusal);
    if (cell == nullptr) return dealer_.no_standby();
    helpers_.start<OnError::end_process>(*cell, [this] {
      if (!dealer_.stand_by()) return;
      // In a scope, a join parks the lane instead of running the task as a call, which the dealer would miss.
      const Scope bodies{Scope::Kind::open};
      take_part();
    });
    if (shared) share_work();
  }

  /// Ends the loop with the exception being handled.
  void fail(Lane& lane) noexcept {
    failed_.store(true, relaxed);
    dealer_.stop(lane);
    helpers_.fail(site_);
    callers_bodies_.cancel();
  }

  const std::uint64_t count_;
  LoopBody& body_;
  const SourceSite site_;
  Scope callers_bodies_{Scope::Kind::open};
  Atomic<bool> failed_{false};
  Dealer dealer_;
  Group helpers_;
  Partials partials_;
  /// The result, if a single lane made all of it.
  std::unique_ptr<Partial> whole_;
};

}  // namespace

std::unique_ptr<Partial> run_loop(std::uint64_t count, LoopBody& body, SourceSite site) {
  return Loop(count, body, site).run();
}

void throw_loop_too_long() {
  throw std::length_error("ramie: a parallel loop has at most 2^64 - 1 iterations");
}

}  // namespace ramie::detail
