#pragma once

// Credit and records for the threads that are not a runtime's workers, so that one which posts many fibers
// goes to the shared pools only once for each batch. Any thread may call.

#include <array>
#include <cstddef>

#include "runtime/os/futex.hpp"
#include "runtime/scheduler/supplies.hpp"

namespace ramie::detail {

class GuestStocks {
 public:
  explicit GuestStocks(CreditBank& bank) noexcept
      : stocks_{Stock(bank), Stock(bank), Stock(bank), Stock(bank)} {}

  /// As Supplies::take_fiber(), after restocking.
  Fiber* take_fiber() noexcept;
  void return_all() noexcept;
  [[nodiscard]] std::size_t credit() const noexcept;

 private:
  struct alignas(128) Stock {
    explicit Stock(CreditBank& bank) noexcept : supplies(bank) {}

    ThreadLock lock;
    Supplies supplies;
  };

  std::array<Stock, 4> stocks_;
};

}  // namespace ramie::detail
