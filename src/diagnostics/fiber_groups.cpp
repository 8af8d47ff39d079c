#include "src/diagnostics/fiber_groups.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

using State = FiberLook::State;

struct Thaw {
  void operator()(WaitState* state) const noexcept { state->thaw(); }
};

/// Null if no wait is open. Whoever else has frozen it, to pack its stack for instance, soon lets go.
std::unique_ptr<WaitState, Thaw> freeze(WaitState& state) noexcept {
  for (Backoff backoff; state.is_open(); backoff.pause()) {
    if (state.try_freeze()) return std::unique_ptr<WaitState, Thaw>(&state);
  }
  return nullptr;
}

/// One fiber.
struct Sighting {
  const Fiber* record = nullptr;
  FiberGroup::Member member{};
  FiberLook look;
};

/// Unless it is frozen, the record may be passing to a new fiber. A mix of the two does a dump no harm.
__attribute__((no_sanitize("thread"), noinline)) void read_identity(const Fiber& fiber,
                                                                    Sighting& seen) noexcept {
  seen.member.id = fiber.id;
  seen.look.spawn_file = fiber.spawn_file;
  seen.look.spawn_line = fiber.spawn_line;
}

/// Whoever touches a packed stack unpacks it, so the flag may be cleared at any time.
__attribute__((no_sanitize("thread"), noinline)) bool is_packed(const Fiber& fiber) noexcept {
  return fiber.packed;
}

class Grouper {
 public:
  void look_at(Fiber& fiber) {
    Sighting seen{&fiber};
    {
      const Locked locked(fiber.lock);
      seen.member.name = fiber.quoted_name();
    }
    if (const Fiber* callee = fiber.callee.load(acquire)) {
      seen.look = {State::waiting, Fiber::on_task.text};
      read_identity(fiber, seen);
      joiners_.emplace(callee, std::move(seen));
    } else {
      look_at_stack(fiber, seen);
      add(std::move(seen));
    }
  }

  std::vector<FiberGroup> take_groups() {
    add_joiners();
    std::vector<FiberGroup> sorted;
    for (auto& [look, group] : groups_) {
      group.look = look;
      sorted.push_back(std::move(group));
    }
    std::ranges::sort(sorted, {},
                      [](const FiberGroup& group) { return std::tuple(group.size, group.members[0].id); });
    return sorted;
  }

 private:
  void look_at_stack(Fiber& fiber, Sighting& seen) {
    FiberLook& look = seen.look;
    const auto frozen = freeze(fiber.state);
    const ResumePoint point = fiber.resume_point.load(acquire);  // Pairs with arrive().
    read_identity(fiber, seen);
    if (&fiber == fiber_on(Worker::current())) {
      look.backtrace = walker_.walk_own_stack();
    } else if (point.is_absent()) {
      return;
    } else if (!frozen) {
      look.state = point.is_start() ? State::not_started : State::runnable;
      return;
    } else {
      look.wait = fiber.reason.load(relaxed)->text;
      look.state = is_packed(fiber) ? State::packed : State::waiting;
      if (look.state == State::packed) return;
      look.backtrace = walker_.walk(point.context());
    }
    // Those who run it as a call stand still only as long as it does.
    while (walker_.has_joiner()) joiners_stacks_[&fiber].push_back(walker_.walk_joiner());
  }

  void add_joiners() {
    for (auto& [task, backtraces] : joiners_stacks_) {
      const Fiber* callee = task;
      for (Backtrace& backtrace : backtraces) {
        const auto joiner = joiners_.find(callee);
        if (joiner == joiners_.end()) break;
        joiner->second.look.backtrace = std::move(backtrace);
        callee = joiner->second.record;
      }
    }
    for (auto& [callee, joiner] : joiners_) add(std::move(joiner));
  }

  void add(Sighting seen) {
    FiberGroup& group = groups_[std::move(seen.look)];
    ++group.size;
    const auto place = std::ranges::lower_bound(group.members, seen.member.id, {}, &FiberGroup::Member::id);
    group.members.insert(place, std::move(seen.member));
    if (group.members.size() > FiberGroup::most_named) group.members.pop_back();
  }

  StackWalker walker_;
  std::map<FiberLook, FiberGroup> groups_;
  /// By the task that each runs as a call.
  std::unordered_multimap<const Fiber*, Sighting> joiners_;
  /// By the innermost task of a chain of calls.
  std::unordered_map<const Fiber*, std::vector<Backtrace>> joiners_stacks_;
};

}  // namespace

std::vector<std::vector<FiberGroup>> group_all_fibers() {
  std::vector<std::vector<FiberGroup>> found;
  const AllRuntimes runtimes;
  for (const Scheduler* scheduler : runtimes.list) {
    Grouper grouper;
    FiberPool::instance().for_each_live(*scheduler, [&](Fiber& fiber) {
      grouper.look_at(fiber);
      return true;
    });
    found.push_back(grouper.take_groups());
  }
  return found;
}

}  // namespace ramie::detail
