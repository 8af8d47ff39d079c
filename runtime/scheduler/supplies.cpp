#include "runtime/scheduler/supplies.hpp"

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
  return_stacks(stacks_.count);
  return_records(records_.count);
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
  if (records_.empty() && credit_.get() != 0) {
    records_.count = FiberPool::instance().take(std::span(records_.items).first(credit_batch));
    // The last on the shelf goes first, and the prefetcher likes rising addresses.
    std::reverse(records_.items.begin(), records_.items.begin() + records_.count);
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
  records_.evict(count, [](auto records) { FiberPool::instance().give(records); });
}

void Supplies::return_stacks(std::size_t count) noexcept {
  stacks_.evict(count, [&](auto stacks) { bank_.default_stacks.give(stacks); });
}

void Supplies::fetch_stacks() noexcept {
  stacks_.count = stack_room_ / 2 + 1;
  bank_.default_stacks.take(std::span(stacks_.items).first(stacks_.count));
}

}  // namespace ramie::detail
