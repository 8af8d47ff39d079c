#pragma once

// The typed half of a channel: the ring of values that follows it in memory, and the inline paths for a send
// or a receive that concerns nobody else.

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

#include <ramie/cancel.hpp>
#include <ramie/detail/chan_core.hpp>

namespace ramie::detail {

template <class T>
class alignas(alignof(T) > alignof(ChanCore) ? alignof(T) : alignof(ChanCore)) Channel : public ChanCore {
  static_assert(std::is_move_constructible_v<T>,
                "a channel moves its values: send a std::unique_ptr to a type that cannot be moved");

 public:
  static ChanCore* make(std::size_t capacity) {
    return ::new (allocate_channel(layout(), capacity)) Channel(capacity);
  }

  static Transfer send(ChanCore* core, T& value, Patience patience) {
    if (!moves_safely || core == nullptr) [[unlikely]]
      return transfer(core, ChanSide::send, std::addressof(value), patience);
    auto& self = static_cast<Channel&>(*core);
    schedule_point();
    SpinLock& held = self.lock_.take();
    if (self.size_ == self.capacity_ || !self.receivers_.empty() || self.closed_) {
      return self.send_locked(held, std::addressof(value), patience);
    }
    self.Channel::push(std::addressof(value));
    held.unlock();
    return Transfer::done;
  }

  static Transfer receive(ChanCore* core, std::optional<T>& slot, Patience patience) {
    if (!moves_safely || core == nullptr) [[unlikely]]
      return transfer(core, ChanSide::receive, std::addressof(slot), patience);
    auto& self = static_cast<Channel&>(*core);
    schedule_point();
    SpinLock& held = self.lock_.take();
    if (self.size_ == 0 || !self.senders_.empty()) {
      return self.receive_locked(held, std::addressof(slot), patience);
    }
    self.Channel::pop(std::addressof(slot));
    held.unlock();
    return Transfer::done;
  }

 protected:
  explicit Channel(std::size_t capacity) noexcept : ChanCore(capacity) {}
  ~Channel() = default;

  void push(void* value) override {
    const std::size_t size = size_;
    ::new (static_cast<void*>(cell(size))) T(std::move(*static_cast<T*>(value)));
    size_ = size + 1;
  }

  void pop(void* slot) override {
    T* oldest = cells() + head_;
    Channel::hand_over(oldest, slot);
    std::destroy_at(oldest);
    const std::size_t left = size_ - 1;
    size_ = left;
    // An empty ring starts over, so a large one that keeps draining touches only its first pages.
    head_ = left == 0 || head_ + 1 == capacity_ ? 0 : head_ + 1;
  }

  void hand_over(void* value, void* slot) const final {
    static_cast<std::optional<T>*>(slot)->emplace(std::move(*static_cast<T*>(value)));
  }

  void destroy() noexcept override {
    if (!std::is_trivially_destructible_v<T> && size_ != 0) {
      const Shield shield;
      for (std::size_t i = 0; i < size_; ++i) std::destroy_at(cell(i));
    }
    this->Channel::~Channel();
    free_channel(layout(), this);
  }

 private:
  static constexpr bool moves_safely = std::is_nothrow_move_constructible_v<T>;

  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
  static constexpr ChanLayout layout() noexcept { return {sizeof(Channel), sizeof(T), alignof(Channel)}; }

  T* cells() noexcept { return reinterpret_cast<T*>(this + 1); }

  /// The cell that is `age` places after the oldest value.
  T* cell(std::size_t age) noexcept {
    const std::size_t index = head_ + age;
    return cells() + (index < capacity_ ? index : index - capacity_);
  }
};

}  // namespace ramie::detail
