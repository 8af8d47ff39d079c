#pragma once

// What a fiber needs: credit, a record and a stack. One credit is a place under max_fibers together with the
// address space for a stack, so a spawn can be refused although it allocates no stack. Each worker keeps a
// stock of all three and touches nothing shared until that runs out.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <ramie/error.hpp>

#include "runtime/fiber/fiber.hpp"
#include "runtime/scheduler/counter.hpp"
#include "runtime/stack/stack_pool.hpp"

namespace ramie::detail {

/// A runtime's credit. Any thread may call.
class CreditBank {
 public:
  CreditBank(std::size_t max_fibers, StackPool& stacks) noexcept
      : default_stacks(stacks), limit_(max_fibers) {}

  /// Gives an empty Error on success.
  Error borrow(std::size_t count, StackPool& stacks) noexcept;
  void repay(std::size_t count, StackPool& stacks) noexcept;

  /// Near the limit, nobody stocks credit that another might need.
  [[nodiscard]] bool plentiful() const noexcept { return limit_ - lent() >= reserve; }
  [[nodiscard]] std::size_t lent() const noexcept { return lent_.load(acquire); }

  /// The first of `count` consecutive fiber ids.
  std::uint64_t take_ids(std::size_t count) noexcept { return next_id_.fetch_add(count, relaxed); }

  StackPool& default_stacks;

 private:
  static constexpr std::size_t reserve = 1 << 14;

  const std::size_t limit_;
  alignas(64) Atomic<std::size_t> lent_{0};
  Atomic<std::uint64_t> next_id_{1};
};

/// A bounded stack of things that are dear to fetch one at a time.
template <class T, std::size_t Capacity>
struct Shelf {
  [[nodiscard]] bool empty() const noexcept { return count == 0; }
  void push(T item) noexcept { items[count++] = item; }
  T pop() noexcept { return items[--count]; }

  /// Removes the `n` that have been here longest, after showing them to `dispose`.
  void evict(std::size_t n, auto dispose) noexcept {
    if (n == 0) return;
    dispose(std::span(items).first(n));
    std::copy(items.begin() + n, items.begin() + count, items.begin());
    count -= n;
  }

  std::size_t count = 0;
  std::array<T, Capacity> items;
};

/// A stock for fibers with the default stack size. One thread at a time calls, usually its worker.
class Supplies {
 public:
  explicit Supplies(CreditBank& bank) noexcept : bank_(bank) {}

  /// Reserves address space for the stacks that the worker keeps. False if there is none even for one.
  bool open() noexcept;
  /// Gives back the stock, and then what open() reserved.
  void close() noexcept;
  void return_stock() noexcept;

  /// A record with credit and an id, if both are in stock; otherwise null.
  Fiber* take_fiber() noexcept {
    if (credit_.get() == 0 || records_.empty()) [[unlikely]]
      return nullptr;
    credit_.subtract();
    Fiber* fiber = records_.pop();
    if (next_id_ == end_of_ids_) [[unlikely]] {
      next_id_ = bank_.take_ids(id_batch);
      end_of_ids_ = next_id_ + id_batch;
    }
    fiber->id = next_id_++;
    return fiber;
  }

  /// Makes take_fiber() succeed, unless credit or memory is short.
  void restock() noexcept;

  void give_credit() noexcept {
    if (credit_.add() > credit_ceiling_) [[unlikely]]
      repay_surplus();
  }

  void give_record(Fiber& fiber) noexcept {
    if (records_.count == records_.items.size()) [[unlikely]]
      return_records(records_.count / 2);
    records_.push(&fiber);
  }

  /// Whether take_stack() is quick, and gives a stack that needs no care.
  [[nodiscard]] bool has_plain_stack() const noexcept {
    return !stacks_.empty() && !stacks_.items[stacks_.count - 1].has_moving_guard();
  }
  Stack take_stack() noexcept {
    if (stacks_.empty()) [[unlikely]]
      fetch_stacks();
    return stacks_.pop();
  }

  /// Whether give_stack() will keep the stack here, so that the caller may still be running on it.
  [[nodiscard]] bool has_room_for_stack() const noexcept { return stacks_.count < stack_room_; }
  void give_stack(Stack stack) noexcept {
    stacks_.push(stack);
    if (stacks_.count > stack_room_) [[unlikely]]
      return_stacks(stacks_.count - stack_room_ / 2);
  }

  /// Any thread.
  [[nodiscard]] std::size_t credit() const noexcept { return credit_.get(); }
  [[nodiscard]] bool has_stock() const noexcept { return credit() + records_.count + stacks_.count != 0; }

  /// In a forked child, so that the next spawn takes the slow path and is refused.
  void forget_credit() noexcept { credit_.set(0); }

 private:
  static constexpr std::size_t credit_batch = 256;
  static constexpr std::size_t id_batch = 1024;
  static constexpr std::size_t most_stacks = 32;

  void repay_surplus() noexcept;
  void return_records(std::size_t count) noexcept;
  void return_stacks(std::size_t count) noexcept;
  void fetch_stacks() noexcept;

  CreditBank& bank_;
  Counter credit_;
  std::size_t credit_ceiling_ = 0;
  std::uint64_t next_id_ = 0;
  std::uint64_t end_of_ids_ = 0;
  std::size_t stack_room_ = 0;
  Shelf<Stack, most_stacks + 1> stacks_;
  /// Room for a full run queue's worth, and a batch or two.
  Shelf<Fiber*, 2560> records_;
};

}  // namespace ramie::detail
