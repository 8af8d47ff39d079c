#pragma once

// What a channel is, whatever it carries. Senders wait only while the buffer is full and receivers only while
// it is empty, so nobody overtakes a waiter.
//
// Handles own a channel, and waiters do not. If the last handle goes while somebody waits, the channel is
// orphaned, and the last waiter to leave frees it.

#include <cstddef>
#include <cstdint>
#include <memory>

#include <ramie/clock.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie::detail {

/// To send is to offer a `T` to move from; to receive, an empty `std::optional<T>` to fill.
enum class ChanSide : std::uint8_t { send, receive };

/// How a send or a receive ended. A waker leaves it in WaitNode::note.
enum class Transfer : std::uint8_t {
  none,  ///< It could not be made, or not in time.
  done,  ///< The value has changed hands.
  closed,
  retry,  ///< Only as a note: look again. The waker has taken a hold for the waiter.
};

/// How long an operation may wait. It reads the clock only once the operation has to.
class Patience {
 public:
  static constexpr Patience none() noexcept { return {Clock::duration::zero(), true}; }
  static constexpr Patience endless() noexcept { return until(no_deadline); }
  static constexpr Patience of(Timeout timeout) noexcept { return {timeout.length(), true}; }
  static constexpr Patience until(Clock::time_point time) noexcept {
    return {time.time_since_epoch(), false};
  }

  [[nodiscard]] bool is_none() const noexcept { return from_now_ && time_.count() == 0; }
  [[nodiscard]] Clock::time_point deadline() const noexcept {
    return from_now_ ? Timeout(time_).deadline() : Clock::time_point(time_);
  }

 private:
  constexpr Patience(Clock::duration time, bool from_now) noexcept : time_(time), from_now_(from_now) {}

  Clock::duration time_;
  bool from_now_;
};

/// A received value on the heap, which can go back into its channel without being moved.
struct Parcel {
  virtual ~Parcel() = default;
  virtual void* value() noexcept = 0;

  std::unique_ptr<Parcel> next;
};

/// A field that is written under a lock, and may be glanced at without it.
template <class T>
class Glanceable {
 public:
  operator T() const noexcept { return value_.load(relaxed); }  // NOLINT(*-explicit-*)
  Glanceable& operator=(T value) noexcept {
    value_.store(value, relaxed);
    return *this;
  }

 private:
  Atomic<T> value_{T{}};
};

class ChanCore {
 public:
  ChanCore(const ChanCore&) = delete;
  ChanCore& operator=(const ChanCore&) = delete;

  // These take the lock themselves, or need none.

  void add_handle() noexcept { handles_.fetch_add(1, relaxed); }
  void drop_handle() noexcept {
    // Whoever drops the last handle sees what the others did with theirs.
    if (handles_.load(acquire) == 1 || handles_.fetch_sub(1, acq_rel) == 1) orphan();
  }

  /// A whole send or receive, on a channel that may be null. Throws `Cancelled`, or what a move throws.
  static Transfer transfer(ChanCore* channel, ChanSide direction, void* data, Patience patience);

  void close() noexcept;

  /// Makes `parcel` the next value to be received.
  void give_back(std::unique_ptr<Parcel> parcel) noexcept;

  /// Ends a hold(), which may free the channel.
  void let_go() noexcept;

  [[nodiscard]] bool closed() noexcept;
  [[nodiscard]] std::size_t size() noexcept;
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] BiasedLock& lock() noexcept { return lock_; }

  /// A hint, which is true at least while the channel stays ready.
  [[nodiscard]] bool worth_trying(ChanSide direction) const noexcept {
    // Sums, because a branch on which channel is ready would be mispredicted.
    if (direction == ChanSide::send) return int{size_ != capacity_} + int{may_send_} != 0;
    return int{size_ != 0} + int{may_receive_} != 0;
  }

  // These need the lock.

  /// False if attempt() would fail. It may fail all the same, when the waiters it counted on have given up.
  [[nodiscard]] bool seems_ready(ChanSide direction) const noexcept {
    if (direction == ChanSide::send) return size_ < capacity_ || !receivers_.empty() || closed_;
    return size_ != 0 || !senders_.empty() || closed_ || returned_ != nullptr || is_due();
  }

  /// Sends or receives without waiting. It keeps the lock only if it returns `none`.
  Transfer attempt(Locked& locked, ChanSide direction, void* data);

  /// transfer(), entered with the lock taken as `held`, which it releases.
  Transfer send_locked(SpinLock& held, void* value, Patience patience);
  Transfer receive_locked(SpinLock& held, void* slot, Patience patience);

  /// The queue for a waiter to join.
  [[nodiscard]] WaitQueue& join(ChanSide direction) noexcept {
    if (capacity_ == 0) (direction == ChanSide::send ? may_receive_ : may_send_) = true;
    return waiters(direction);
  }

  /// Brings worth_trying() up to date. Waiters that leave do not, which only makes it optimistic.
  void refresh_hints() noexcept;

  [[nodiscard]] WaitQueue& waiters(ChanSide direction) noexcept {
    return direction == ChanSide::send ? senders_ : receivers_;
  }

  /// When a timer's channel next has a value. Nobody wakes its receivers for that: they wait until then.
  [[nodiscard]] Clock::time_point due() const noexcept { return due_; }

  /// Keeps the channel alive for a waiter that has left its queue but is not done.
  void hold() noexcept { ++holds_; }

  /// Releases the lock, and frees an orphan that nobody needs any more.
  void leave(Locked& locked) noexcept;

 protected:
  explicit ChanCore(std::size_t capacity) noexcept : capacity_(capacity) {}
  ~ChanCore() = default;

  // What depends on the type of the values. A move that throws changes nothing.
  virtual void push(void* value) = 0;
  virtual void pop(void* slot) = 0;
  virtual void hand_over(void* value, void* slot) const = 0;
  virtual void destroy() noexcept = 0;

  /// Needs the lock. Has every receiver look at the channel again.
  void recall_receivers(WakeList& woken) noexcept;

  // The lock guards everything but `capacity_` and `handles_`.
  BiasedLock lock_;
  bool closed_ = false;
  /// Each is set whenever that operation may be ready for a reason that `size_` does not show.
  Glanceable<bool> may_send_;
  Glanceable<bool> may_receive_;
  bool orphaned_ = false;
  std::uint32_t holds_ = 0;
  Glanceable<std::size_t> size_;
  std::size_t head_ = 0;
  const std::size_t capacity_;
  WaitQueue receivers_;
  WaitQueue senders_;
  Clock::time_point due_ = no_deadline;

 private:
  [[nodiscard]] bool is_due() const noexcept { return due_ != no_deadline && due_ <= Clock::now(); }

  Transfer transfer_locked(SpinLock& held, ChanSide direction, void* data, Patience patience);
  WaitResult wait(SpinLock& held, ChanSide direction, void* data, Clock::time_point until,
                  QueueEnd end) noexcept;
  Transfer persist(WaitResult result, ChanSide direction, void* data, Clock::time_point deadline,
                   bool until_due);
  Transfer attempt_send(Locked& locked, void* value);
  Transfer attempt_receive(Locked& locked, void* slot);
  void meet(Locked& locked, WaitNode& partner, ChanSide direction, void* data);
  void refill(Locked& locked) noexcept;
  void take_returned(Locked& locked, void* slot);
  void recall(WaitNode& node) noexcept;
  void orphan() noexcept;

  std::unique_ptr<Parcel> returned_;
  SyncAtomic<std::size_t> handles_{1};
};

/// The memory of a channel: a header, then the buffer.
struct ChanLayout {
  std::size_t header_size;
  std::size_t value_size;
  std::size_t alignment;
};

/// Touches none of the memory. Throws `std::invalid_argument` or `std::length_error` for a bad capacity.
void* allocate_channel(const ChanLayout& layout, std::size_t capacity);
void free_channel(const ChanLayout& layout, void* memory) noexcept;

[[noreturn]] void throw_channel_closed();

}  // namespace ramie::detail
