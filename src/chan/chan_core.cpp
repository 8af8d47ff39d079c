// Sending, receiving and closing. When a move throws, its value stays where it was, and a waiter that had
// been claimed for it is recalled to try again.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <ramie/chan.hpp>
#include <ramie/detail/chan_core.hpp>

#include "runtime/scheduler/wait.hpp"

namespace ramie::detail {
namespace {

constexpr WaitReason sending{"a channel send"};
constexpr WaitReason receiving{"a channel receive"};
constexpr WaitReason using_nil{"a nil or moved-from channel"};

constexpr std::uint32_t as_note(Transfer transfer) { return static_cast<std::uint32_t>(transfer); }

bool is_final(WaitResult result) {
  return result.status == WaitStatus::woken && result.note != as_note(Transfer::retry);
}

Transfer wait_on_nil(Patience patience) {
  if (patience.is_none()) return Transfer::none;
  const Clock::time_point deadline = patience.deadline();
  Waiter& self = Waiter::current();
  self.begin(using_nil);
  if (self.park(deadline) == WaitStatus::cancelled) throw_cancelled();
  return Transfer::none;
}

struct LetGo {
  void operator()(ChanCore* channel) const noexcept { channel->let_go(); }
};

}  // namespace

Transfer ChanCore::transfer(ChanCore* channel, ChanSide direction, void* data, Patience patience) {
  if (channel == nullptr) return wait_on_nil(patience);
  schedule_point();
  SpinLock& held = channel->lock_.take();
  return direction == ChanSide::send ? channel->send_locked(held, data, patience)
                                     : channel->receive_locked(held, data, patience);
}

[[gnu::always_inline]] inline WaitResult ChanCore::wait(SpinLock& held, ChanSide direction, void* data,
                                                        Clock::time_point until, QueueEnd end) noexcept {
  return wait_in_queue(join(direction), held, direction == ChanSide::send ? sending : receiving, until, data,
                       0, end);
}

[[gnu::always_inline]] inline Transfer ChanCore::transfer_locked(SpinLock& held, ChanSide direction,
                                                                 void* data, Patience patience) {
  Locked locked(held, Locked::already_held);
  const Transfer made =
      direction == ChanSide::send ? attempt_send(locked, data) : attempt_receive(locked, data);
  if (made != Transfer::none || patience.is_none()) return made;

  const Clock::time_point deadline = patience.deadline();
  const bool until_due = due_ <= deadline;
  const WaitResult result =
      wait(locked.hand_over(), direction, data, std::min(due_, deadline), QueueEnd::back);
  if (is_final(result)) [[likely]]
    return static_cast<Transfer>(result.note);
  return persist(result, direction, data, deadline, until_due);
}

// Goes on after a wait that no partner and no close has ended.
[[gnu::noinline]] Transfer ChanCore::persist(WaitResult result, ChanSide direction, void* data,
                                             Clock::time_point deadline, bool until_due) {
  std::unique_ptr<ChanCore, LetGo> kept;
  do {
    Locked locked(lock_);
    if (result.status == WaitStatus::woken) {
      --holds_;  // The waker's.
    } else {
      waiters(direction).withdraw(Waiter::current().node);
    }
    if (!kept) {
      hold();
      kept.reset(this);
    }
    if (result.status == WaitStatus::timed_out && !until_due) return Transfer::none;
    if (result.status == WaitStatus::cancelled) {
      locked.unlock();
      throw_cancelled();
    }
    if (const Transfer made = attempt(locked, direction, data); made != Transfer::none) return made;
    until_due = due_ <= deadline;
    result = wait(locked.hand_over(), direction, data, std::min(due_, deadline), QueueEnd::front);
  } while (!is_final(result));
  return static_cast<Transfer>(result.note);
}

Transfer ChanCore::send_locked(SpinLock& held, void* value, Patience patience) {
  return transfer_locked(held, ChanSide::send, value, patience);
}

Transfer ChanCore::receive_locked(SpinLock& held, void* slot, Patience patience) {
  return transfer_locked(held, ChanSide::receive, slot, patience);
}

Transfer ChanCore::attempt(Locked& locked, ChanSide direction, void* data) {
  return direction == ChanSide::send ? attempt_send(locked, data) : attempt_receive(locked, data);
}

[[gnu::always_inline]] inline Transfer ChanCore::attempt_send(Locked& locked, void* value) {
  if (closed_) {
    locked.unlock();
    return Transfer::closed;
  }
  if (WaitNode* receiver = receivers_.claim_one()) {
    meet(locked, *receiver, ChanSide::send, value);
    return Transfer::done;
  }
  if (size_ == capacity_) return Transfer::none;
  push(value);
  locked.unlock();
  return Transfer::done;
}

[[gnu::always_inline]] inline Transfer ChanCore::attempt_receive(Locked& locked, void* slot) {
  if (returned_ != nullptr) [[unlikely]] {
    take_returned(locked, slot);
    return Transfer::done;
  }
  if (size_ != 0 || is_due()) {
    pop(slot);
    refill(locked);
    return Transfer::done;
  }
  if (WaitNode* sender = senders_.claim_one()) {
    meet(locked, *sender, ChanSide::receive, slot);
    return Transfer::done;
  }
  if (!closed_) return Transfer::none;
  locked.unlock();
  return Transfer::closed;
}

// Passes a value straight between the caller and a claimed waiter, outside the lock.
[[gnu::always_inline]] inline void ChanCore::meet(Locked& locked, WaitNode& partner, ChanSide direction,
                                                  void* data) {
  locked.unlock();
  void* theirs = &partner.payload<std::byte>();
  try {
    direction == ChanSide::send ? hand_over(data, theirs) : hand_over(theirs, data);
  } catch (...) {
    Locked relocked(lock_);
    recall(partner);
    relocked.unlock();
    partner.waiter->wake();
    throw;
  }
  partner.note = as_note(Transfer::done);
  wake_waiter(*partner.waiter);
}

// Gives the cell that a receive has freed to the oldest sender, and releases the lock.
inline void ChanCore::refill(Locked& locked) noexcept {
  WakeList woken;
  while (size_ < capacity_) {
    WaitNode* sender = senders_.claim_one();
    if (sender == nullptr) break;
    woken.add(*sender);
    try {
      push(&sender->payload<std::byte>());
      sender->note = as_note(Transfer::done);
    } catch (...) {
      recall(*sender);  // The receiver has its value and must not throw: the sender makes the move itself.
    }
  }
  locked.unlock();
}

void ChanCore::take_returned(Locked& locked, void* slot) {
  hand_over(returned_->value(), slot);
  const std::unique_ptr<Parcel> emptied = std::move(returned_);
  returned_ = std::move(emptied->next);
  locked.unlock();
}

void ChanCore::give_back(std::unique_ptr<Parcel> parcel) noexcept {
  WakeList woken;
  const Locked locked(lock_);
  parcel->next = std::move(returned_);
  returned_ = std::move(parcel);
  refresh_hints();
  recall_receivers(woken);
}

void ChanCore::recall(WaitNode& node) noexcept {
  node.note = as_note(Transfer::retry);
  hold();
}

void ChanCore::recall_receivers(WakeList& woken) noexcept {
  while (WaitNode* receiver = receivers_.claim_one()) {
    recall(*receiver);
    woken.add(*receiver);
  }
}

void ChanCore::close() noexcept {
  schedule_point();
  WakeList woken;
  const Locked locked(lock_);
  closed_ = true;
  refresh_hints();
  receivers_.claim_all(woken, as_note(Transfer::closed));
  senders_.claim_all(woken, as_note(Transfer::closed));
}

void ChanCore::refresh_hints() noexcept {
  may_send_ = closed_ || !receivers_.empty();
  may_receive_ = closed_ || !senders_.empty() || returned_ != nullptr || due_ != no_deadline;
}

bool ChanCore::closed() noexcept {
  schedule_point();
  const Locked locked(lock_);
  return closed_;
}

std::size_t ChanCore::size() noexcept {
  schedule_point();
  const Locked locked(lock_);
  std::size_t count = size_;
  for (const Parcel* parcel = returned_.get(); parcel != nullptr; parcel = parcel->next.get()) ++count;
  return count;
}

void close_channel(ChanCore* channel) {
  if (channel == nullptr) {
    throw std::logic_error("close() of a nil or moved-from channel: test it with is_nil() first");
  }
  channel->close();
}

void throw_channel_closed() { throw ChannelClosed(); }

}  // namespace ramie::detail
