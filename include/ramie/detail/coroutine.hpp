#pragma once

// The untyped half of a Generator: a body on a stack of its own, and the switches into and out of it.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>

#include <ramie/options.hpp>

namespace ramie::detail {

class Scope;
class StackPool;
class Waiter;

class Coroutine {
 public:
  /// Unwinds a body that has not ended, and deletes.
  struct Drop {
    void operator()(Coroutine* coroutine) const noexcept;
  };

  Coroutine(std::size_t stack_size, SourceSite site);
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;
  virtual ~Coroutine();

  [[nodiscard]] bool started() const noexcept { return phase_ != Phase::fresh; }
  [[nodiscard]] bool done() const noexcept { return phase_ == Phase::done; }

  /// Runs the body until it suspends, or until it ends: then it gives false or rethrows.
  bool resume() {
    const Delivery delivery = enter();
    other_side_ = delivery.context;
    if (delivery.is_last == 0) [[likely]]
      return true;
    finish();
    return false;
  }

  /// The body only.
  void suspend() {
    const Delivery delivery = leave();
    other_side_ = delivery.context;
    if (delivery.is_last != 0) [[unlikely]]
      throw_dropped();
  }

 private:
  enum class Phase : std::uint8_t {
    fresh,
    suspended,
    suspended_with_care,  ///< It has scopes open, exceptions on either side, a moving guard or a sanitizer.
    running,
    running_with_care,
    dropping,
    done,
  };

  /// What a switch delivers.
  struct Delivery {
    void* context;
    /// To the consumer, that the body has ended. To the body, that it has been dropped.
    std::uintptr_t is_last;
  };
  struct Flows;

  virtual void run() = 0;

  // These end by jumping, and what follows a switch is inline: a return after one is always mispredicted.
  Delivery enter();
  Delivery leave();

  Delivery enter_with_care(Phase phase);
  Delivery enter_slowly();
  Delivery leave_slowly();
  void note_consumer() noexcept;
  void take_exceptions() noexcept;
  void restore_exceptions() noexcept;
  [[nodiscard]] bool needs_care() const noexcept;
  [[nodiscard]] bool is_on_own_stack() const noexcept;
  [[noreturn]] void main(void* consumer_context) noexcept;
  [[noreturn]] void throw_dropped();
  [[nodiscard]] std::string describe() const;
  void finish();
  void release_stack() noexcept;

  /// The context of whichever side is not running.
  void* other_side_ = nullptr;
  Phase phase_ = Phase::fresh;

  // While the body runs.
  Waiter* consumer_ = nullptr;
  Scope* consumer_scope_ = nullptr;
  unsigned consumer_uncaught_ = 0;

  /// The exceptions that unwind the body, and those that the side which is not running has caught.
  unsigned uncaught_ = 0;
  void* caught_ = nullptr;
  /// The body's innermost scope while it is suspended.
  Scope* scopes_ = nullptr;

  StackPool& pool_;
  std::byte* top_ = nullptr;
  /// How far below `top_` its stack may reach.
  std::size_t reach_ = 0;
  /// Only under a sanitizer.
  Flows* flows_ = nullptr;
  std::exception_ptr failure_;
  unsigned refusals_to_end_ = 0;
};

[[noreturn]] void throw_input_needed();

}  // namespace ramie::detail
