#pragma once

// The locks of a select's channels. They are taken in any order for as long as none has to be waited for, and
// otherwise all anew in the order of their addresses, so two selects cannot deadlock.

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include <ramie/detail/select_case.hpp>

namespace ramie::detail {

/// The most cases that a select handles without allocating.
inline constexpr std::size_t inline_cases = 16;

/// A list with room for one pointer for each case of a select.
template <class T>
class PointerList {
 public:
  explicit PointerList(std::size_t room) {  // NOLINT(*-member-init): only what was added is read.
    if (room > inline_cases) [[unlikely]] {
      spilled_ = std::make_unique<T*[]>(room);  // NOLINT(*-avoid-c-arrays)
      begin_ = end_ = spilled_.get();
    }
  }
  PointerList(const PointerList&) = delete;
  PointerList& operator=(const PointerList&) = delete;

  void add(T* item) noexcept { *end_++ = item; }
  void cut_at(T** end) noexcept { end_ = end; }

  [[nodiscard]] T** begin() const noexcept { return begin_; }
  [[nodiscard]] T** end() const noexcept { return end_; }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  T*& operator[](std::size_t index) const noexcept { return begin_[index]; }

 private:
  std::array<T*, inline_cases> local_;
  std::unique_ptr<T*[]> spilled_;  // NOLINT(*-avoid-c-arrays)
  T** begin_ = local_.data();
  T** end_ = begin_;
};

class LockSet {
 public:
  explicit LockSet(std::size_t cases) : held_(cases) {}
  LockSet(const LockSet&) = delete;
  LockSet& operator=(const LockSet&) = delete;
  ~LockSet() { unlock(); }

  /// Fails if the channel is locked, by this set or by anybody else, unless it is the first.
  bool try_add(ChanCore& channel) noexcept {
    if (held_.size() == 0) {
      channel.lock().lock();
    } else if (!channel.lock().try_lock()) {
      return false;
    }
    held_.add(&channel);
    return true;
  }

  [[gnu::noinline]] void lock_all(std::span<const SelectCase> cases) noexcept {
    unlock();
    for (const SelectCase& each : cases) {
      if (each.channel != nullptr) held_.add(each.channel);
    }
    std::sort(held_.begin(), held_.end(), std::less<>());
    held_.cut_at(std::unique(held_.begin(), held_.end()));
    for (ChanCore* channel : held_) channel->lock().lock();
  }

  /// Empties the set. The lock of `kept` passes to the caller.
  void unlock(const ChanCore* kept = nullptr) noexcept {
    for (ChanCore* channel : held_) {
      if (channel != kept) channel->lock().unlock();
    }
    held_.cut_at(held_.begin());
  }

 private:
  PointerList<ChanCore> held_;
};

}  // namespace ramie::detail
