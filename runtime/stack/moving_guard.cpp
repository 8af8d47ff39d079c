// A pinned stack always has its guard. An unpinned one keeps it until it has rested longest of all, so a
// busy fiber makes no system call.

#include <list>
#include <unordered_map>

#include "runtime/os/fatal.hpp"
#include "runtime/stack/guard.hpp"
#include "runtime/stack/slab.hpp"
#include "runtime/stack/stack_locks.hpp"

namespace ramie::detail {
namespace {

class MovingGuards {
 public:
  void pin(Stack stack) {
    const auto found = by_top_.find(stack.top);
    const Position guard = found != by_top_.end() ? found->second : install(stack);
    if (guard->pins++ == 0) pinned_.splice(pinned_.end(), resting_, guard);
  }

  [[nodiscard]] std::size_t pinned() const noexcept { return pinned_.size(); }

  void unpin(Stack stack) {
    const Position guard = by_top_.at(stack.top);
    if (--guard->pins == 0) resting_.splice(resting_.end(), pinned_, guard);
  }

  void remove(Stack stack) {
    const auto found = by_top_.find(stack.top);
    if (found != by_top_.end()) remove(found->second);
  }

 private:
  struct Guard {
    Stack stack;
    Pages pages;
    unsigned pins = 0;
  };
  using Position = std::list<Guard>::iterator;

  Position install(Stack stack) {
    if (resting_.size() >= mapping_limit() / 32) remove(resting_.begin());
    const Pages pages = Slot::at(stack.top).guard();
    while (!protect(pages, Access::none)) {
      if (resting_.empty()) fatal("cannot guard a stack: the process has used up vm.max_map_count; raise it");
      remove(resting_.begin());
    }
    return by_top_[stack.top] = resting_.insert(resting_.end(), {stack, pages});
  }

  void remove(Position guard) {
    protect(guard->pages, Access::read_write);
    by_top_.erase(guard->stack.top);
    (guard->pins == 0 ? resting_ : pinned_).erase(guard);
  }

  std::list<Guard> pinned_;
  std::list<Guard> resting_;  // Longest first.
  std::unordered_map<std::byte*, Position> by_top_;
};

MovingGuards& moving_guards() {
  static auto& guards = *new MovingGuards;
  return guards;
}

}  // namespace

void pin_guard(Stack stack) noexcept {
  const Locked locked(stack_locks.moving_guards);
  moving_guards().pin(stack);
}

bool try_pin_guard(Stack stack) noexcept {
  const Locked locked(stack_locks.moving_guards);
  if (moving_guards().pinned() >= mapping_limit() / 8) return false;
  moving_guards().pin(stack);
  return true;
}

void unpin_guard(Stack stack) noexcept {
  const Locked locked(stack_locks.moving_guards);
  moving_guards().unpin(stack);
}

void remove_moving_guard(Stack stack) noexcept {
  const Locked locked(stack_locks.moving_guards);
  moving_guards().remove(stack);
}

}  // namespace ramie::detail
