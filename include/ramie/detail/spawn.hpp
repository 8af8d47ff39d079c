#pragma once

// The seam through which templates make fibers: draft a record, build a frame in it, launch it.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>

#include <ramie/cancel.hpp>
#include <ramie/error.hpp>
#include <ramie/options.hpp>

namespace ramie::detail {

class Scheduler;

/// The part of a fiber's record that holds its closure. It stands for the fiber in the calls below.
struct FiberCell {
  using Body = void (*)(FiberCell&);
  static constexpr std::size_t capacity = 64;

  alignas(16) std::byte bytes[capacity];
};

/// Where and how a fiber is to be made. By default: in the caller's runtime, with no options.
struct SpawnRequest {
  SourceSite site;
  const FiberOptions* options = nullptr;
  Scheduler* scheduler = nullptr;
};

enum class Ownership : std::uint8_t {
  detached,  ///< The record is freed when the body ends. Only a shutdown can cancel it.
  grouped,   ///< The same, but its group may cancel it.
  joinable,  ///< The record is freed by release_fiber().
};

/// Null if the calling thread has none in stock. As one argument, a site would be written in two parts and
/// read back whole, which stalls the core.
FiberCell* draft_from_stock(const char* file, std::uint32_t line) noexcept;
FiberCell* draft_slowly(const SpawnRequest& request, Error& refusal);

/// Takes credit for a fiber and its stack, or gives null and sets `refusal`. Throws `std::invalid_argument`
/// for a bad option.
[[gnu::always_inline]] inline FiberCell* draft_fiber(const SpawnRequest& request, Error& refusal) {
  if (request.options == nullptr && request.scheduler == nullptr) {
    if (FiberCell* cell = draft_from_stock(request.site.file, request.site.line)) [[likely]]
      return cell;
  }
  return draft_slowly(request, refusal);
}

[[noreturn]] void throw_refusal(const SpawnRequest& request, Error refusal);
/// Gives a draft back.
void discard_fiber(FiberCell& cell) noexcept;
/// Makes a draft runnable. `Cancelled` may leave `body`; any other exception ends the process.
void launch_fiber(FiberCell& cell, FiberCell::Body body, Ownership ownership) noexcept;

/// Makes a live fiber a draft again if it is the newest that waits to start on the caller's processor, and
/// no review is due. It counts as a switch.
[[nodiscard]] bool retract_fiber(FiberCell& cell) noexcept;

/// Cancels a drafted, running or ended fiber whose record has not been freed, and that is not `detached`.
/// Holding no SpinLock.
void cancel_fiber(FiberCell& cell) noexcept;
/// The same under a SpinLock: gives the waiter that the caller has to wake afterwards, or null.
Waiter* request_cancel(FiberCell& cell) noexcept;

/// Waits for a joinable fiber to end. If the caller is cancelled first, it cancels the fiber, still waits,
/// and gives `cancelled`.
WaitStatus await_fiber(FiberCell& cell) noexcept;
[[nodiscard]] bool fiber_ended(FiberCell& cell) noexcept;
void release_fiber(FiberCell& cell) noexcept;

/// Says that the fibers just launched are worth running elsewhere: idle processors take them at once.
void share_work() noexcept;

/// Writes an exception that nobody will see to standard error, unless it is `Cancelled`.
void report_unseen(const std::exception_ptr& exception, SourceSite site) noexcept;
[[nodiscard]] bool is_cancellation(const std::exception_ptr& exception) noexcept;
[[nodiscard]] SourceSite spawn_site(FiberCell& cell) noexcept;
[[nodiscard]] Scheduler& scheduler_of(FiberCell& cell) noexcept;

/// Keeps a `Frame` in a cell, or on the heap if it does not fit.
template <class Frame>
struct FrameSlot {
  static constexpr bool fits = sizeof(Frame) <= FiberCell::capacity && alignof(Frame) <= alignof(FiberCell);

  /// Discards the draft if the constructor throws.
  template <class... Args>
  static Frame& build(FiberCell& cell, Args&&... args) {
    try {
      if constexpr (fits) {
        return *::new (cell.bytes) Frame(std::forward<Args>(args)...);
      } else {
        return **::new (cell.bytes) Frame*(new Frame(std::forward<Args>(args)...));
      }
    } catch (...) {
      discard_fiber(cell);
      throw;
    }
  }

  static Frame& get(FiberCell& cell) noexcept {
    if constexpr (fits) {
      return *std::launder(reinterpret_cast<Frame*>(cell.bytes));
    } else {
      return **std::launder(reinterpret_cast<Frame**>(cell.bytes));
    }
  }

  static void destroy(FiberCell& cell) noexcept {
    if constexpr (fits) {
      get(cell).~Frame();
    } else {
      delete &get(cell);
    }
  }
};

/// Runs `destroy`, which destroys a `T`, under a shield if that can run any code.
template <class T>
void destroy_shielded(auto destroy) noexcept {
  if constexpr (std::is_trivially_destructible_v<T>) {
    destroy();
  } else {
    const Shield shield;
    destroy();
  }
}

[[gnu::always_inline]] inline FiberCell& draft_or_throw(const SpawnRequest& request) {
  Error refusal{};
  FiberCell* cell = draft_fiber(request, refusal);
  if (cell == nullptr) [[unlikely]]
    throw_refusal(request, refusal);
  return *cell;
}

template <class Closure>
void run_detached(FiberCell& cell) {
  struct Cleanup {
    FiberCell& cell;
    ~Cleanup() {
      destroy_shielded<Closure>([this] { FrameSlot<Closure>::destroy(cell); });
    }
  } const cleanup{cell};
  static_cast<void>(FrameSlot<Closure>::get(cell)());
}

template <class F>
void launch_detached(FiberCell& cell, F&& f) {
  using Closure = std::decay_t<F>;
  FrameSlot<Closure>::build(cell, std::forward<F>(f));
  launch_fiber(cell, &run_detached<Closure>, Ownership::detached);
}

/// What a fiber can run: it is copied or moved into the fiber, and called there with `Args` as rvalues.
template <class F, class... Args>
concept FiberFunction = std::constructible_from<std::decay_t<F>, F> &&
                        (std::constructible_from<std::decay_t<Args>, Args> && ...) &&
                        std::invocable<std::decay_t<F>&, std::decay_t<Args>...>;

template <class F, class... Args>
using FiberResult = std::invoke_result_t<std::decay_t<F>&, std::decay_t<Args>...>;

/// Binds arguments by value, as `std::thread` does.
template <class F, class... Args>
auto bind_arguments(F&& f, Args&&... args) {
  return [f = std::forward<F>(f), ... args = std::forward<Args>(args)]() mutable -> decltype(auto) {
    return std::apply(f, std::forward_as_tuple(std::move(args)...));
  };
}

}  // namespace ramie::detail
