#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <ramie/detail/owned_function.hpp>
#include <ramie/detail/wait_queue.hpp>

namespace ramie {

namespace detail {
[[noreturn]] void throw_negative_parties();
}

/// `std::barrier` for fibers and threads: a meeting point that a fixed number of parties pass together, again
/// and again. Arriving more often than a phase expects throws `std::logic_error`.
class Barrier {
 public:
  /// Names the phase that `arrive` counted towards.
  enum class arrival_token : std::uint64_t {};

  /// Throws `std::invalid_argument` if `parties` is negative.
  constexpr explicit Barrier(std::ptrdiff_t parties) : parties_(parties), missing_(parties) {
    if (parties < 0) detail::throw_negative_parties();
  }

  /// The last party to arrive calls `completion`, shielded, before anyone goes on. If that throws, the party
  /// gets the exception and the others go on.
  template <std::invocable F>
  Barrier(std::ptrdiff_t parties, F completion) : Barrier(parties) {
    completion_ = {std::in_place, std::move(completion)};
  }

  Barrier(const Barrier&) = delete;
  Barrier& operator=(const Barrier&) = delete;

  /// A party that is cancelled before the last one arrives takes its arrival back and throws `Cancelled`.
  void arrive_and_wait();

  /// Arrives, and is not expected in later phases.
  void arrive_and_drop();

  [[nodiscard]] arrival_token arrive(std::ptrdiff_t count = 1);

  /// Waits for the end of the token's phase. If it throws `Cancelled`, the arrival still counts.
  void wait(arrival_token token);

 private:
  std::uint64_t count_arrival(detail::Locked& locked, std::ptrdiff_t count);
  void complete_phase(detail::Locked& locked);
  bool await_phase(detail::Locked& locked, std::uint64_t phase) noexcept;

  detail::SpinLock guard_;
  /// Everybody has arrived, and the completion is running.
  bool completing_ = false;
  std::ptrdiff_t parties_;
  std::ptrdiff_t missing_;
  std::uint64_t phase_ = 0;
  detail::WaitQueue waiters_;
  detail::OwnedFunction<void> completion_;
};

}  // namespace ramie
