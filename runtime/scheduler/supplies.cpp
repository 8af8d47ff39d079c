#include "runtime/scheduler/supplies.hpp"

#include <algorithm>
#include <span>

#include "runtime/fiber/fiber_pool.hpp"

namespace ramie::detail {

Error CreditBank::borrow(std::size_t count, StackPool& stacks) noexcept {
  std::size_t lent = lent_.load(relaxed);
  do {
    if (count > limit_ - lent) return Error::too_many_fibers;
  } while (!lent_.compare_exchange_weak(lent, lent + count, seq_cst));
  if (stacks.reserve(count)) return {};
  lent_.fetch_sub(count, release);
  return Error::no_address_space;
}

void CreditBank::repay(std::size_t count, StackPool& stacks) noexcept {
  if (count == 0) return;
  stacks.unreserve(count);
  lent_.fetch_sub(count, release);
}

// One stack more than the room: that of a fiber which has ended and repaid its credit, but is still on it.
bool Supplies::open() noexcept {
  constexpr std::size_t most_bytes = std::size_t{32} << 20;
  stack_room_ = std::min(most_stacks, most_bytes / bank_.default_stacks.stack_size());
  if (bank_.default_stacks.reserve(stack_room_ + 1)) return true;
  stack_room_ = 0;
  return bank_.default_stacks.reserve(1);
}

void Supplies::close() noexcept {
  return_stock();
  bank_.default_stacks.unreserve(stack_room_ + 1);
}

void Supplies::return_stock() noexcept {
  return_stacks(stack_count_);
  return_records(record_count_);
  const std::size_t credit = credit_.get();
  credit_.set(0);
  bank_.repay(credit, bank_.default_stacks);
}

void Supplies::restock() noexcept {
  if (credit_.get() == 0 && bank_.plentiful() &&
      bank_.borrow(credit_batch, bank_.default_stacks) == Error{}) {
    credit_.set(credit_batch);
    credit_ceiling_ = 4 * credit_batch;
  }
  if (records_ == nullptr && credit_.get() != 0) {
    std::array<Fiber*, credit_batch> batch;
    // The last one given goes first, and the prefetcher likes rising addresses.
    for (std::size_t left = FiberPool::instance().take(batch); left != 0; --left)
      give_record(*batch[left - 1]);
  }
}

void Supplies::repay_surplus() noexcept {
  credit_ceiling_ = bank_.plentiful() ? 4 * credit_batch : 0;
  const std::size_t surplus = credit_.get() - std::min<std::size_t>(credit_.get(), credit_ceiling_ / 2);
  credit_.subtract(surplus);
  bank_.repay(surplus, bank_.default_stacks);
}

void Supplies::return_records(std::size_t count) noexcept {
  const sanitizer::Unseen unseen;
  std::array<Fiber*, credit_batch> room;
  while (count != 0) {
    const auto batch = std::span(room).first(std::min(count, room.size()));
    for (Fiber*& record : batch) record = pop_record();
    FiberPool::instance().give(batch);
    count -= batch.size();
  }
}

void Supplies::return_stacks(std::size_t count) noexcept {
  if (count == 0) return;
  bank_.default_stacks.give(std::span(stacks_).first(count));
  std::copy(stacks_.begin() + count, stacks_.begin() + stack_count_, stacks_.begin());
  stack_count_ -= count;
}

void Supplies::fetch_stacks() noexcept {
  stack_count_ = std::max<std::size_t>(stack_room_ / 2, 1);
  bank_.default_stacks.take(std::span(stacks_).first(stack_count_));
}

}  // namespace ramie::detail
