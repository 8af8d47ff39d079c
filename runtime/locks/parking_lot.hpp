#pragma once

// Where fibers wait for pthread objects, which have no room for a queue of ours. Everything is keyed by the
// object's address, and nothing here touches the object.
//
// A lock is "published" from when its holder first waits until it unlocks. Only then do others park for it:
// a lock that is never held across a wait, such as an allocator's, is never a place where fibers switch.

#include <cstddef>
#include <cstdint>
#include <optional>

#include <ramie/detail/atomic.hpp>
#include <ramie/detail/waiter.hpp>

#include "runtime/os/time.hpp"

namespace ramie::detail {

struct Fiber;

namespace parking_lot {

enum class Wake : std::uint8_t { one, all };

inline constinit Atomic<std::size_t> published_count{0};

inline bool any_published() noexcept { return published_count.load(relaxed) != 0; }

/// The holder only, once for each time it has taken the lock.
void publish(const void* lock, const Fiber& holder) noexcept;
[[nodiscard]] bool is_published_by(const void* lock, const Fiber& holder) noexcept;

/// Before unlocking, and followed by wake(). Null stands for any holder. False if it had not published it.
bool unpublish(const void* lock, const Fiber* holder) noexcept;

/// For a fiber that ends with locks held.
void unpublish_all(const Fiber& holder) noexcept;

/// A mark for wait_for_holder(), or none if the lock is not published.
std::optional<std::uint64_t> mark_if_published(const void* lock) noexcept;

/// After an attempt that failed since `mark`: parks the fiber until wake() or the deadline. False, at once,
/// if the lock may have changed hands, since a reader that has it now would not keep another reader out.
bool wait_for_holder(const void* lock, std::uint64_t mark, TimePoint deadline) noexcept;

void wake(const void* object, Wake how_many) noexcept;

/// One wait for a condition variable. It hears every notify() from its construction on.
class [[nodiscard]] Listener {
 public:
  explicit Listener(const void* condition) noexcept;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// False if the deadline came first. It may wake for nothing.
  bool wait(TimePoint deadline) noexcept;

 private:
  const void* condition_;
  std::uint64_t notifications_;
};

void notify(const void* condition, Wake how_many) noexcept;

/// In the child of fork(), whose parent's fibers will never run.
void forget_waiters() noexcept;

}  // namespace parking_lot
}  // namespace ramie::detail
