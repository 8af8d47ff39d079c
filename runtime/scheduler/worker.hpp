#pragma once

// M: a thread that runs fibers. Fibers switch straight to one another (switch.hpp). Whatever is rare or needs
// much stack happens in the worker's home context, on the thread's own stack (worker.cpp, search.cpp,
// step_aside.cpp, resume.cpp).

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "runtime/fiber/fiber.hpp"
#include "runtime/fiber/thread_state.hpp"
#include "runtime/locks/held_locks.hpp"
#include "runtime/os/futex.hpp"
#include "runtime/os/lock_user.hpp"
#include "runtime/os/thread.hpp"
#include "runtime/scheduler/lease.hpp"
#include "runtime/scheduler/processor.hpp"
#include "runtime/scheduler/supplies.hpp"

extern "C" [[gnu::tls_model("initial-exec")]] constinit thread_local ramie::detail::Worker* ramie_worker;

namespace ramie::detail {

/// A stack whose fiber has ended, to be put away once the worker is off it.
struct SpentStack {
  Stack stack;
  /// Null for the runtime's default size.
  StackPool* pool = nullptr;
  sanitizer::Flow* flow = nullptr;
};

class alignas(128) Worker {
 public:
  explicit Worker(Scheduler& owner) noexcept;

  /// The calling thread's worker, or null. The compiler would reuse a plain read of the variable after a
  /// switch to another thread.
  static Worker* current() noexcept {
    Worker* worker;
    asm volatile("movq ramie_worker@gottpoff(%%rip), %0\n\tmovq %%fs:(%0), %0" : "=r"(worker) : : "memory");
    return worker;
  }

  /// The runtime in one of whose fibers the calling thread has called exit(), or null.
  static Scheduler* exiting_from() noexcept;

  /// The thread's main function.
  void run() noexcept;

  /// The home context: runs `fiber`, and whatever it switches to, until one of them comes home.
  void resume(Fiber& fiber) noexcept;

  [[nodiscard]] Fiber* running_fiber() const noexcept { return running.load(relaxed); }

  /// Why a worker should come home at its next switch.
  enum Request : std::uint8_t { mail = 1, review = 2, come_home = 4 };

  /// Anyone.
  void ask(Request request) noexcept { requests_.fetch_or(request, seq_cst); }
  [[nodiscard]] bool is_asked() const noexcept { return requests_.load(relaxed) != 0; }
  [[nodiscard]] bool has_mail() const noexcept { return (requests_.load(seq_cst) & mail) != 0; }

  /// Anyone. Makes a fiber that is pinned to this worker runnable.
  void post(Fiber& fiber) noexcept;
  /// Anyone: the fiber posted longest ago that the worker has not collected, only to tell which it is.
  [[nodiscard]] const Fiber* first_mail() noexcept;

  /// Anyone but the holder. Lets thieves reach the hidden fibers that the running one keeps waiting.
  bool try_share(Processor& processor, TimePoint now) noexcept;

  /// From inside the lease: passes the processor, if it has one, to another worker or the idle list.
  void hand_on_processor() noexcept;
  /// From inside the lease: its processor, or else an idle one; or null.
  Processor* acquire_processor() noexcept;
  void adopt(Processor& processor) noexcept;

  // Used at every switch.
  Lease<Processor> lease;
  Scheduler& scheduler;
  /// Null at home.
  Atomic<Fiber*> running{nullptr};
  /// Where the arriving side of a switch stores the context that was left.
  Atomic<ResumePoint>* leaving = nullptr;
  ThreadStateSlots thread_state;
  /// What each fiber starts with.
  FloatState first_float_state;

 private:
  Atomic<std::uint8_t> requests_{0};

 public:
  // Only its own thread.
  Atomic<ResumePoint> home{ResumePoint::absent()};
  /// Where a context that will never resume is stored.
  Atomic<ResumePoint> nowhere{ResumePoint::absent()};
  sanitizer::Flow home_flow;
  /// Left for the home context: a fiber taken from a queue that could not be switched to directly.
  Fiber* chosen = nullptr;
  SpentStack spent;
  /// The timer heap of the processor that it held last.
  std::size_t timer_heap = 0;
  /// The fibers pinned here, and those of them that are parked with a pthread lock held.
  std::uint32_t residents = 0;
  std::uint32_t parked_lock_holders = 0;
  /// While many are pinned: the most there have been, and the function of the fiber that made it so many.
  struct Crowd {
    FiberCell::Body body = nullptr;
    std::uint32_t peak = 0;
  } crowd;
  std::uint64_t random_state;
  Supplies supplies;
  HeldLocks held_locks;

  /// The function of the running fiber while the Throttle counts it. Written inside the lease, or seizing it.
  Atomic<FiberCell::Body> hog{nullptr};
  Atomic<pid_t> thread_id{0};
  /// Null without a thread. Others may only compare it.
  Atomic<WorkerLockUser*> lock_user{nullptr};
  Counter homecomings;

  // Under the lock of the WorkerPool.
  enum class State : std::uint8_t { awake, sleeping, listening, retired };
  Atomic<State> state{State::retired};
  /// What it is woken with.
  struct Orders {
    Processor* processor = nullptr;
    bool search = false;
  } orders;
  Doorbell doorbell;
  Thread thread;

 private:
  friend class Simulation;

  Fiber* find_work() noexcept;
  Fiber* choose() noexcept;
  std::uint8_t collect_requests() noexcept;
  Fiber* take_pinned() noexcept;
  Fiber* take_overdue(Processor& processor) noexcept;
  Fiber* take_admitted() noexcept;
  Fiber* take_shared(Processor& processor, TimePoint now) noexcept;
  void review_processor(Processor& processor) noexcept;
  void collect_events(Processor& processor, TimePoint now) noexcept;
  void leave_throttle() noexcept;
  bool rest() noexcept;
  void follow_orders() noexcept;

  // resume.cpp
  Context prepare(Fiber& fiber) noexcept;
  void put_away_spent_stack() noexcept;

  // search.cpp
  Fiber* search(Processor& processor) noexcept;
  bool try_steal(Processor& processor, TimePoint& now) noexcept;
  bool last_steal_paid(const Processor& processor, TimePoint now) noexcept;
  void stop_searching() noexcept;

  // step_aside.cpp
  [[nodiscard]] Duration friction() const noexcept;
  /// The thread to whose locks it has lost most of the latest stretch of time; or null.
  const LockUser* obstructed_rival(TimePoint now) noexcept;
  bool try_step_aside(Processor& processor, TimePoint now) noexcept;

  SpinLock mailbox_lock_;
  FiberList mailbox_;

  // Only its own thread.
  FiberList pinned_ready_;
  bool pinned_ran_last_ = false;
  bool just_reviewed_ = false;
  TimePoint last_review_;
  TimePoint last_poll_;
  TimePoint last_stock_return_;

  /// How its search for work is going.
  struct Search {
    bool active = false;
    /// There was work on other processors that was not worth taking, or it was woken for nothing.
    bool futile = false;
    Processor::Appetite appetite = Processor::Appetite::oldest;
    Duration last_rest = 100us;  // Neither short nor long.
    // The latest steal, until last_steal_paid() has judged it.
    Processor* victim = nullptr;
    TimePoint stole_at;
    std::uint64_t switches_then = 0;
    Duration friction_then{0};
  } search_;

  /// Where the stretch began over which its friction is judged.
  struct Stretch {
    TimePoint start;
    Duration friction{0};
  } stretch_;
};

/// A step of a small generator whose whole state is one word, scaled to `bound`.
inline std::uint32_t next_random(std::uint64_t& state, std::uint32_t bound) noexcept {
  state += 0xa0761d6478bd642f;
  const auto product = static_cast<__uint128_t>(state) * (state ^ 0xe7037ed1a0b428db);
  const auto bits = static_cast<std::uint32_t>(static_cast<std::uint64_t>(product >> 64) ^ product);
  return static_cast<std::uint32_t>(std::uint64_t{bits} * bound >> 32);
}

}  // namespace ramie::detail
