#include "src/diagnostics/fiber_groups.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

#include "runtime/fiber/fiber_pool.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

using State = FiberLook::State;

struct Thaw {
  void operator()(WaitState* state) const noexcept { state->thaw(); }
};

/// Unless it is frozen, the record may be passing to a new fiber. A mix of the two does a dump no harm.
__attribute__((no_sanitize("thread"), noinline)) std::uint64_t read_identity(const Fiber& fiber,
                                                                             FiberLook& look) noexcept {
  look.spawn_file = fiber.spawn_file;
  look.spawn_line = fiber.spawn_line;
  return fiber.id;
}

/// Whoever touches a packed stack unpacks it, so the flag may be cleared at any time.
__attribute__((no_sanitize("thread"), noinline)) bool is_packed(const Fiber& fiber) noexcept {
  return fiber.packed;
}

class Grouper {
 public:
  void add(Fiber& fiber) {
    const std::uint64_t id = look_at(fiber);
    FiberGroup& group = groups_[look_];
    ++group.size;
    auto& members = group.members;
    const auto place = std::ranges::lower_bound(members, id, {}, &FiberGroup::Member::id);
    if (place - members.begin() == FiberGroup::most_named) return;
    const Locked locked(fiber.lock);
    members.insert(place, {id, fiber.quoted_name()});
    if (members.size() > FiberGroup::most_named) members.pop_back();
  }

  std::vector<FiberGroup> take_groups() {
    std::vector<FiberGroup> sorted;
    for (auto& [look, group] : std::exchange(groups_, {})) {
      group.look = look;
      sorted.push_back(std::move(group));
    }
    std::ranges::sort(sorted, {},
                      [](const FiberGroup& group) { return std::tuple(group.size, group.members[0].id); });
    return sorted;
  }

 private:
  /// Fills `look_`, and gives the fiber's id.
  std::uint64_t look_at(Fiber& fiber) {
    const std::unique_ptr<WaitState, Thaw> frozen(fiber.state.try_freeze() ? &fiber.state : nullptr);
    const ResumePoint point = fiber.resume_point.load(acquire);  // Pairs with arrive().
    look_.wait = nullptr;
    look_.backtrace.clear();
    if (point.is_absent()) {
      look_.state = State::running;
      if (&fiber == fiber_on(Worker::current())) look_.backtrace = walker_.walk_own_stack();
    } else if (!frozen) {
      look_.state = point.is_start() ? State::not_started : State::runnable;
    } else {
      look_.wait = fiber.reason.load(relaxed)->text;
      look_.state = is_packed(fiber) ? State::packed : State::waiting;
      // The stack may be a generator's.
      const Slot slot = look_.state == State::waiting ? Slot::at(point.context()) : Slot{};
      if (slot) look_.backtrace = walker_.walk(point.context(), slot.whole().end());
    }
    return read_identity(fiber, look_);
  }

  StackWalker walker_;
  FiberLook look_;
  std::map<FiberLook, FiberGroup> groups_;
};

}  // namespace

std::vector<std::vector<FiberGroup>> group_all_fibers() {
  std::vector<std::vector<FiberGroup>> found;
  Grouper grouper;
  const AllRuntimes runtimes;
  for (const Scheduler* scheduler : runtimes.list) {
    FiberPool::instance().for_each_live(*scheduler, [&](Fiber& fiber) {
      grouper.add(fiber);
      return true;
    });
    found.push_back(grouper.take_groups());
  }
  return found;
}

}  // namespace ramie::detail
