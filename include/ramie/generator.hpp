#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include <ramie/detail/coroutine.hpp>
#include <ramie/errno.hpp>
#include <ramie/options.hpp>

namespace ramie {

/// What sets one generator apart.
struct GeneratorOptions {
  /// Bytes of stack, 16 KiB to 1 GiB; 0 takes the runtime's, or outside one the default of `Options`.
  std::size_t stack_size = 0;
};

template <class Out, class In = void>
  requires std::move_constructible<Out> && std::is_object_v<Out> && (!std::is_reference_v<In>)
class Generator;

/// What a generator's body is given. It may be passed down to any function that the body calls.
template <class Out, class In = void>
class Yield {
 public:
  Yield(const Yield&) = delete;
  Yield& operator=(const Yield&) = delete;

  /// Hands `value` to the consumer, and returns what the consumer passes to its next `next`. It is no
  /// cancellation point. If the generator is dropped instead, it throws `Cancelled` to unwind the body.
  In operator()(Out value) {
    out_ = std::addressof(value);
    coroutine_.suspend();
    if constexpr (!std::is_void_v<In>) return std::move(*in_);
  }

 private:
  friend class Generator<Out, In>;

  explicit Yield(detail::Coroutine& coroutine) noexcept : coroutine_(coroutine) {}

  detail::Coroutine& coroutine_;
  Out* out_ = nullptr;
  In* in_ = nullptr;
};

namespace detail {

/// `body(yield)`, or `body(yield, first)` to receive the argument of the first `next`.
template <class F, class Out, class In>
concept GeneratorBody = (std::invocable<std::decay_t<F>&, Yield<Out, In>&> ||
                         std::invocable<std::decay_t<F>&, Yield<Out, In>&, In>) &&
                        std::constructible_from<std::decay_t<F>, F>;

/// Whether the consumer can resume without an argument.
template <class In>
concept OptionalInput = std::is_void_v<In> || std::default_initializable<In>;

}  // namespace detail

/// A function with a stack of its own that hands out values one at a time. It runs only inside `next`, as
/// part of the fiber or thread that calls it: its waits are that caller's, and are cancelled with it. One
/// caller at a time.
template <class Out, class In>
  requires std::move_constructible<Out> && std::is_object_v<Out> && (!std::is_reference_v<In>)
class Generator {
 public:
  class Iterator;

  /// A generator that is `done()`.
  Generator() = default;

  /// Runs nothing yet. Throws `std::system_error` if there is no address space for a stack.
  template <class F>
    requires(!std::same_as<std::decay_t<F>, Generator>) && detail::GeneratorBody<F, Out, In>
  Generator(F&& body, SourceSite site = SourceSite::here())  // NOLINT(*-explicit-*, *-forwarding-*)
      : Generator(GeneratorOptions{}, std::forward<F>(body), site) {}

  template <detail::GeneratorBody<Out, In> F>
  Generator(const GeneratorOptions& options, F&& body, SourceSite site = SourceSite::here())
      : state_(new StateOf<std::decay_t<F>>(options, std::forward<F>(body), site)) {}

  /// Runs the body up to its next `yield`, which returns `in`, and gives the value; empty once the body has
  /// ended. Rethrows what leaves the body, `Cancelled` included. The first call has no `yield` to answer: its
  /// `in` goes to the body's second parameter, if there is one.
  std::optional<Out> next(std::conditional_t<std::is_void_v<In>, std::nullptr_t, In> in)
    requires(!std::is_void_v<In>)
  {
    return take(advance(std::addressof(in)));
  }

  /// The same, answering with a default `In`. If there is none, only the first call may be this one.
  std::optional<Out> next() { return take(advance()); }

  /// Whether the body has ended.
  [[nodiscard]] bool done() const noexcept { return state_ == nullptr || state_->done(); }

  /// Takes the next value, so a second loop goes on where the first one stopped.
  Iterator begin()
    requires detail::OptionalInput<In>
  {
    return Iterator(*this);
  }
  Iterator end() noexcept { return {}; }

  /// An input iterator. The value lives in the generator until it is resumed, and may be moved from.
  class Iterator {
   public:
    using value_type = Out;
    using difference_type = std::ptrdiff_t;
    using reference = Out&;
    using pointer = Out*;
    using iterator_category = std::input_iterator_tag;

    Iterator() = default;

    Out& operator*() const noexcept { return *value_; }
    Out* operator->() const noexcept { return value_; }
    Iterator& operator++() {
      value_ = generator_->advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(const Iterator& other) const noexcept { return value_ == other.value_; }

   private:
    friend class Generator;
    explicit Iterator(Generator& generator) : generator_(&generator), value_(generator.advance()) {}

    Generator* generator_ = nullptr;
    Out* value_ = nullptr;
  };

 private:
  struct State : detail::Coroutine {
    using Coroutine::Coroutine;
    Yield<Out, In> yield{*this};
  };

  template <class Body>
  struct StateOf final : State {
    template <class F>
    StateOf(const GeneratorOptions& options, F&& f, SourceSite site)
        : State(options.stack_size, site), body(std::forward<F>(f)) {}

    void run() override {
      if constexpr (std::invocable<Body&, Yield<Out, In>&>) {
        static_cast<void>(body(this->yield));
      } else {
        if (this->yield.in_ == nullptr) detail::throw_input_needed();
        static_cast<void>(body(this->yield, std::move(*this->yield.in_)));
      }
    }

    Body body;
  };

  /// The next value, or null at the end.
  Out* advance(In* in) {
    State* state = state_.get();
    if (state == nullptr) return nullptr;
    if constexpr (!std::is_void_v<In>) state->yield.in_ = in;
    return state->resume() ? state->yield.out_ : nullptr;
  }

  Out* advance() {
    if constexpr (!std::is_void_v<In> && detail::OptionalInput<In>) {
      In in{};
      return advance(std::addressof(in));
    } else {
      if (!std::is_void_v<In> && !done() && state_->started()) detail::throw_input_needed();
      return advance(nullptr);
    }
  }

  static std::optional<Out> take(Out* value) {
    if (value == nullptr) return std::nullopt;
    return std::optional<Out>(std::in_place, std::move(*value));
  }

  /// Dropping it unwinds a body that has not ended, shielded.
  std::unique_ptr<State, detail::Coroutine::Drop> state_;
};

}  // namespace ramie
