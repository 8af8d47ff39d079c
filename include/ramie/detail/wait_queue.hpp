#pragma once

// The waiters of one primitive, oldest first. Every call needs the lock that guards the primitive.

#include <cstdint>

#include <ramie/detail/biased_lock.hpp>
#include <ramie/detail/waiter.hpp>

namespace ramie::detail {

/// Claimed waiters, to be woken once the lock is let go. Declare it before the Locked.
class WakeList {
 public:
  WakeList() = default;
  WakeList(const WakeList&) = delete;
  WakeList& operator=(const WakeList&) = delete;
  ~WakeList() { wake_all(); }

  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  void add(WaitNode& node) noexcept {
    node.next = nullptr;
    (first_ == nullptr ? first_ : last_->next) = &node;
    last_ = &node;
  }

  /// The oldest waiter, which the caller now has to wake; or null.
  Waiter* take() noexcept {
    if (first_ == nullptr) return nullptr;
    Waiter* waiter = first_->waiter;
    first_ = first_->next;
    return waiter;
  }

  void wake_all() noexcept {
    while (Waiter* waiter = take()) waiter->wake();
  }

 private:
  WaitNode* first_ = nullptr;
  WaitNode* last_ = nullptr;
};

/// How one wait on a WaitQueue ended.
struct WaitResult {
  WaitStatus status;
  /// WaitNode::note as the waker left it.
  std::uint32_t note;
};

enum class QueueEnd : std::uint8_t { back, front };

class WaitQueue {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }

  /// Nobody is queued, and nobody has yet to come back and withdraw: the primitive may be freed.
  [[nodiscard]] bool unused() const noexcept { return empty() && dropped_ == 0; }

  /// The oldest node, whose wait may already be over; or null.
  [[nodiscard]] WaitNode* front() const noexcept { return first_; }

  /// A whole wait. When woken it returns with the lock released, and has not touched the queue again.
  /// Otherwise the node is withdrawn and the lock is held.
  WaitResult wait(Locked& locked, const WaitReason& why, Clock::time_point deadline = no_deadline,
                  void* payload = nullptr, std::uint32_t note = 0, QueueEnd end = QueueEnd::back) noexcept {
    SpinLock& lock = locked.hand_over();
    return settle(lock, locked, wait_locked(lock, why, deadline, payload, {note, end}));
  }

  /// The same under a BiasedLock, which `locked` holds.
  WaitResult wait(BiasedLock& lock, Locked& locked, const WaitReason& why,
                  Clock::time_point deadline = no_deadline, std::uint32_t note = 0,
                  QueueEnd end = QueueEnd::back) noexcept {
    return settle(lock, locked, wait_locked(locked.hand_over(), why, deadline, nullptr, {note, end}));
  }

  /// Publishes a node between its waiter's begin() and park().
  void push(WaitNode& node, QueueEnd end = QueueEnd::back) noexcept {
    node.place = WaitNode::Place::queued;
    node.previous = end == QueueEnd::back ? last_ : nullptr;
    node.next = end == QueueEnd::back ? nullptr : first_;
    (node.previous != nullptr ? node.previous->next : first_) = &node;
    (node.next != nullptr ? node.next->previous : last_) = &node;
  }

  /// The waiter only, after park(), for each node of its own that did not win.
  void withdraw(WaitNode& node) noexcept {
    if (node.place == WaitNode::Place::queued) {
      unlink(node);
    } else {
      --dropped_;
    }
  }

  /// Takes a queued node off the queue. True if its wait is now the caller's to wake.
  bool claim(WaitNode& node) noexcept {
    unlink(node);
    if (node.waiter->claim()) [[likely]] {
      node.place = WaitNode::Place::won;
      return true;
    }
    node.place = WaitNode::Place::dropped;
    ++dropped_;
    return false;
  }

  /// Claims the oldest waiter that is still waiting; or null.
  WaitNode* claim_one() noexcept {
    while (WaitNode* node = first_) {
      if (claim(*node)) return node;
    }
    return nullptr;
  }

  void claim_all(WakeList& woken, std::uint32_t note = 0) noexcept {
    while (WaitNode* node = claim_one()) {
      node->note = note;
      woken.add(*node);
    }
  }

 private:
  struct Entry {
    std::uint32_t note;
    QueueEnd end;
  };

  WaitResult wait_locked(SpinLock& lock, const WaitReason& why, Clock::time_point deadline, void* payload,
                         Entry entry) noexcept;

  /// The end of wait(): unless it was woken, takes `lock` again and withdraws.
  WaitResult settle(ShortLock auto& lock, Locked& locked, WaitResult result) noexcept {
    if (result.status != WaitStatus::woken) [[unlikely]] {
      locked.adopt(lock.take());
      withdraw(Waiter::current().node);
    }
    return result;
  }

  void unlink(WaitNode& node) noexcept {
    (node.previous != nullptr ? node.previous->next : first_) = node.next;
    (node.next != nullptr ? node.next->previous : last_) = node.previous;
  }

  WaitNode* first_ = nullptr;
  WaitNode* last_ = nullptr;
  std::uint32_t dropped_ = 0;
};

}  // namespace ramie::detail
