#pragma once

// The one way to wait, for fibers and plain threads alike.
//
//   the waiter                              a waker
//   lock; begin(); publish a node; unlock   lock; take a node whose claim() succeeds; fill its payload;
//   park()                                  unlock; wake()
//
// Exactly one of the waker, the deadline and a cancellation claims the wait. A claimed waiter stays parked
// until wake(), so the waker may use the payload, and the woken side may destroy the object waited on.

#include <cstdint>

#include <ramie/clock.hpp>
#include <ramie/detail/wait_state.hpp>

namespace ramie::detail {

class Scope;
class Waiter;

/// What a wait is for. Instances have static storage.
struct WaitReason {
  /// Completes "waiting on ..." in a dump.
  const char* text;
  bool cancellable = true;
  /// Something other than a fiber or a timer may end the wait, so it is never part of a deadlock.
  bool external = false;
};

/// A waiter's entry in one queue. While the waiter is parked its stack may be packed away, so a node is
/// either Waiter::node or, if Waiter::stack_may_move(), on the heap.
struct WaitNode {
  enum class Place : std::uint8_t {
    queued,
    won,      ///< A waker took it off its queue and claimed the wait.
    dropped,  ///< A waker took it off its queue and found the wait already over.
  };

  /// The waker that won only: what the waiter offered, which may be on its stack.
  template <class T>
  [[nodiscard]] T& payload() const noexcept;

  WaitNode* next = nullptr;
  WaitNode* previous = nullptr;
  Waiter* waiter = nullptr;
  void* data = nullptr;
  /// The primitive's own word, for either side. Unlike the payload, it is never packed away.
  std::uint32_t note = 0;
  Place place = Place::queued;
};

/// State that ends with its fiber or thread. The destructor runs there, shielded, and may wait.
class Attachment {
 public:
  virtual ~Attachment() = default;
};

/// The part of a fiber, or of a plain thread, that waits.
class Waiter {
 public:
  /// The running fiber, or else the calling thread. It stays the same when a fiber changes thread.
  static Waiter& current() noexcept;

  /// The waiter only. Opens a wait; park() must follow, with nothing that throws or waits in between.
  void begin(const WaitReason& why) noexcept;

  /// The waiter only. Suspends until the wait is decided. Unless it was woken, the caller withdraws its
  /// nodes. The deadline of an enclosing scope is reported as `cancelled`.
  WaitStatus park(Clock::time_point deadline = no_deadline) noexcept;

  /// Anyone who can tell that the wait is the one they mean, as a queue's lock does. wake() must follow.
  bool claim() noexcept { return state.claim(WaitStatus::woken); }

  /// The claimer only, holding no SpinLock. A fiber runs next on the caller's processor.
  void wake() noexcept;

  [[nodiscard]] bool stack_may_move() const noexcept { return compact; }

  /// The claimer only. Brings a packed stack back.
  void unpack() noexcept;

  /// The slot for fiber-local variables. Whatever it points to at the end is deleted.
  Attachment*& locals();

  WaitState state;
  bool is_fiber = false;
  bool compact = false;
  /// Written while the wait is frozen or claimed.
  bool packed = false;
  /// The scope at depth 0 has been cancelled.
  Atomic<bool> cancel_requested{false};
  Atomic<const WaitReason*> reason{nullptr};
  /// The innermost cancellation scope. The waiter's own.
  Scope* scope = nullptr;
  /// The node for a wait on a single queue.
  [[no_unique_address]] WaitNode node;
  /// `Cancelled` may be unwinding it. Only for a fatal message.
  bool threw_cancelled = false;
};

template <class T>
T& WaitNode::payload() const noexcept {
  if (waiter->packed) [[unlikely]]
    waiter->unpack();
  return *static_cast<T*>(data);
}

/// Throws `Cancelled`.
[[noreturn]] void throw_cancelled();

/// Uniform from 0 to `bound - 1`, and drawn from the seed in a simulation.
std::uint32_t random_below(std::uint32_t bound) noexcept;

/// Throws `std::logic_error`, naming `operation`, if the caller is being simulated.
void refuse_in_simulation(const char* operation);

/// How many simulations the process is running.
extern Atomic<int> simulation_count;
void let_simulation_switch() noexcept;

/// Marks where a simulation may run another fiber: the start of each operation on shared state, with no
/// SpinLock held. It is no cancellation point.
inline void schedule_point() noexcept {
  if (simulation_count.load(relaxed) != 0) [[unlikely]]
    let_simulation_switch();
}

}  // namespace ramie::detail
