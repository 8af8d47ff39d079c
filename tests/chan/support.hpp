#pragma once

#include <atomic>
#include <memory>
#include <stdexcept>
#include <utility>

#include "tests/support/support.hpp"

namespace ramie::test {

/// Starts `f`, and returns once the first wait of `f` has begun.
template <class F>
auto spawn_parked(F f, const FiberOptions& options = {}) {
  auto waiter = std::make_shared<std::atomic<detail::Waiter*>>();
  auto task = spawn(options, [waiter, body = std::move(f)]() mutable {
    waiter->store(&detail::Waiter::current());
    return body();
  });
  yield_until([&] { return waiter->load() != nullptr && waiter->load()->state.is_open(); });
  return task;
}

/// Whether `task` ends by its cancellation.
template <class T>
bool ends_cancelled(Task<T>& task) {
  task.cancel();
  return !message_of<TaskCancelled>([&] { (void)task.join(); }).empty();
}

struct MoveFailed : std::runtime_error {
  MoveFailed() : std::runtime_error("move failed") {}
};

/// Counts the Tracked values that are alive, and decides which of their moves and copies throw.
struct Fuse {
  void burn() {
    const int count = ++uses;
    if (count == fail_at || (fail_every != 0 && count % fail_every == 0)) throw MoveFailed();
  }
  void fail_after(int successes) { fail_at = uses + successes + 1; }

  int fail_every = 0;
  std::atomic<int> fail_at{0};
  std::atomic<int> uses{0};
  std::atomic<int> alive{0};
};

/// A value that cannot be default-constructed or assigned, and whose `id` is -1 once it is moved from.
template <bool may_throw>
class Tracked {
 public:
  Tracked(Fuse& fuse, int number) : id(number), fuse_(fuse) { ++fuse_.alive; }
  Tracked(const Tracked& other) : id(other.id), fuse_(other.fuse_) { born(); }
  // NOLINTNEXTLINE(*-noexcept-move-*, *-exception-escape)
  Tracked(Tracked&& other) noexcept(!may_throw) : id(other.id), fuse_(other.fuse_) {
    born();
    other.id = -1;
  }
  ~Tracked() { --fuse_.alive; }

  int id;

 private:
  void born() {
    if constexpr (may_throw) fuse_.burn();
    ++fuse_.alive;
  }

  Fuse& fuse_;
};

using Fragile = Tracked<true>;
using Sturdy = Tracked<false>;

}  // namespace ramie::test
