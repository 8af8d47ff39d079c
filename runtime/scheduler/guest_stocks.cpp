#include "runtime/scheduler/guest_stocks.hpp"

#include <mutex>

namespace ramie::detail {

Fiber* GuestStocks::take_fiber() noexcept {
  static constinit Atomic<std::size_t> guests{0};
  static thread_local const std::size_t guest = guests.fetch_add(1, relaxed);
  Stock& stock = stocks_[guest % stocks_.size()];
  const std::lock_guard guard(stock.lock);
  stock.supplies.restock();
  return stock.supplies.take_fiber();
}

void GuestStocks::return_all() noexcept {
  for (Stock& stock : stocks_) {
    const std::lock_guard guard(stock.lock);
    stock.supplies.return_stock();
  }
}

std::size_t GuestStocks::credit() const noexcept {
  std::size_t sum = 0;
  for (const Stock& stock : stocks_) sum += stock.supplies.credit();
  return sum;
}

}  // namespace ramie::detail
