#pragma once

// What a fiber needs: credit, a record and a stack. One credit is a place under max_fibers together with the
// address space for a stack, so a spawn can be refused although it allocates no stack. Each worker keeps a
// stock of all three and touches nothing shared until that runs out.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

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
    if (credit_.get() == 0 || records_ == nullptr) [[unlikely]]
      return nullptr;
    credit_.subtract();
    Fiber* fiber = pop_record();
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
    fiber.next = std::exchange(records_, &fiber);
    if (++record_count_ == most_records) [[unlikely]]
      return_records(most_records / 2);
  }

  /// Whether take_stack() is quick, and gives a stack that needs no care.
  [[nodiscard]] bool has_plain_stack() const noexcept {
    return stack_count_ != 0 && !stacks_[stack_count_ - 1].has_moving_guard();
  }
  Stack take_stack() noexcept {
    if (stack_count_ == 0) [[unlikely]]
      fetch_stacks();
    return stacks_[--stack_count_];
  }

  /// Whether give_stack() will keep the stack here, so that the caller may still be running on it.
  [[nodiscard]] bool has_room_for_stack() const noexcept { return stack_count_ < stack_room_; }
  void give_stack(Stack stack) noexcept {
    stacks_[stack_count_++] = stack;
    if (stack_count_ > stack_room_) [[unlikely]]
      return_stacks(stack_count_ - stack_room_ / 2);
  }

  /// Any thread.
  [[nodiscard]] std::size_t credit() const noexcept { return credit_.get(); }
  [[nodiscard]] bool has_stock() const noexcept { return credit() + record_count_ + stack_count_ != 0; }

  /// In a forked child, so that the next spawn takes the slow path and is refused.
  void forget_credit() noexcept { credit_.set(0); }

 private:
  static constexpr std::size_t credit_batch = 256;
  static constexpr std::size_t id_batch = 1024;
  static constexpr std::size_t most_stacks = 32;
  /// A full run queue's worth, and a batch or two.
  static constexpr std::size_t most_records = 2560;

  Fiber* pop_record() noexcept {
    --record_count_;
    return std::exchange(records_, records_->next);
  }

  [[gnu::noinline]] void repay_surplus() noexcept;
  [[gnu::noinline]] void return_records(std::size_t count) noexcept;
  [[gnu::noinline]] void return_stacks(std::size_t count) noexcept;
  [[gnu::noinline]] void fetch_stacks() noexcept;

  CreditBank& bank_;
  Counter credit_;
  std::size_t credit_ceiling_ = 0;
  std::uint64_t next_id_ = 0;
  std::uint64_t end_of_ids_ = 0;
  /// Linked through `next`, newest first.
  Fiber* records_ = nullptr;
  std::size_t record_count_ = 0;
  std::size_t stack_room_ = 0;
  std::size_t stack_count_ = 0;
  /// Newest last.
  std::array<Stack, most_stacks + 1> stacks_;
};

}  // namespace ramie::detail
