#pragma once

// An Asio operation borrows its caller's buffers, so the caller never leaves before the handler has run. A
// cancelled caller asks the operation to stop, and goes on waiting.

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>  // Boost 1.74 uses std::exchange without including it.

#include <boost/asio/async_result.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/version.hpp>
#if BOOST_VERSION >= 107700
#include <boost/asio/cancellation_signal.hpp>
#endif

#include <ramie/asio/completion.hpp>
#include <ramie/cancel.hpp>
#include <ramie/event.hpp>

namespace ramie {

/// The type of `use_fiber`. Cancellation calls `object->cancel()` unless `Object` is `void`.
template <class Object = void>
struct UseFiber {
  /// A token whose cancellation calls `target.cancel()` on the target's executor, with any version of Boost.
  template <class Target>
    requires requires(Target& target) {
      target.cancel();
      target.get_executor();
    }
  [[nodiscard]] constexpr UseFiber<Target> cancelling(Target& target) const noexcept {
    return {std::addressof(target)};
  }

  Object* object = nullptr;
};

/// A completion token that parks the caller until the operation ends, and gives its results: a `Result` if
/// they start with an error code. Another thread must be running the operation's context.
///
/// From Boost 1.77 on, cancelling the caller cancels the operation; before that it needs `cancelling`. The
/// call throws `Cancelled` once the operation has aborted, and returns the results of one that ended anyway.
inline constexpr UseFiber<> use_fiber{};

namespace detail {

/// What the caller and the handler of one operation share.
class AsioWait {
 public:
  /// Before the operation starts. `request` may be called from any thread, until finish().
  void on_interrupt(std::function<void()> request) { interrupt_ = std::move(request); }

  /// The handler only, once the results are stored or never will be.
  void finish() noexcept {
    {
      const std::lock_guard lock(mutex_);
      interrupt_ = nullptr;  // It holds an executor, whose context may now go away.
    }
    done_.set();
  }

  [[nodiscard]] bool finished() const noexcept { return done_.is_set(); }

  /// Waits for finish(), whatever happens. False if the caller was cancelled meanwhile.
  bool wait() {
    try {
      done_.wait();
      return true;
    } catch (const Cancelled&) {
      interrupt_until_done();
      return false;
    }
  }

#if BOOST_VERSION >= 107700
  boost::asio::cancellation_signal signal;
#endif

 private:
  /// A composed operation misses a `cancel()` that falls between its steps, so the request is repeated.
  void interrupt_until_done() noexcept {
    const Shield shield;
    while (interrupt() && !done_.wait_for(std::chrono::milliseconds(10))) {
    }
    done_.wait();
  }

  bool interrupt() {
    const std::lock_guard lock(mutex_);
    if (interrupt_) interrupt_();
    return interrupt_ != nullptr;
  }

  Event done_;
  std::mutex mutex_;
  std::function<void()> interrupt_;
};

template <class... Results>
struct AsioOperation : AsioWait {
  std::optional<std::tuple<Results...>> results;
};

/// Ends the wait when it is called, or when Asio drops it uncalled.
template <class Operation>
class FiberHandler {
 public:
  explicit FiberHandler(std::shared_ptr<Operation> operation) : operation_(std::move(operation)) {}
  FiberHandler(FiberHandler&&) noexcept = default;
  FiberHandler& operator=(FiberHandler&&) = delete;
  ~FiberHandler() {
    if (operation_) operation_->finish();
  }

  template <class... Results>
  void operator()(Results&&... results) {
    operation_->results.emplace(std::forward<Results>(results)...);
    std::exchange(operation_, nullptr)->finish();
  }

 protected:
  [[nodiscard]] Operation& operation() const noexcept { return *operation_; }

 private:
  std::shared_ptr<Operation> operation_;
};

/// Runs the operation's steps, its end and its cancellation on one strand, so that they never overlap however
/// many threads run the context.
template <class Operation, class Executor>
class CancellableHandler : public FiberHandler<Operation> {
 public:
  using executor_type = boost::asio::strand<Executor>;

  template <class Cancel>
  CancellableHandler(const std::shared_ptr<Operation>& operation, const Executor& executor, Cancel cancel)
      : FiberHandler<Operation>(operation), strand_(executor) {
    // finish() breaks this cycle of owners.
    operation->on_interrupt([operation, strand = strand_, cancel] {
      boost::asio::post(strand, [operation, cancel] {
        if (!operation->finished()) cancel(*operation);
      });
    });
  }

  [[nodiscard]] executor_type get_executor() const noexcept { return strand_; }

#if BOOST_VERSION >= 107700
  using cancellation_slot_type = boost::asio::cancellation_slot;
  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot_; }
#endif

 private:
  executor_type strand_;
#if BOOST_VERSION >= 107700
  cancellation_slot_type slot_ = this->operation().signal.slot();
#endif
};

template <class Operation, class Object>
auto make_handler(const std::shared_ptr<Operation>& operation, UseFiber<Object> token,
                  const auto& /*start*/) {
  return CancellableHandler(operation, token.object->get_executor(),
                            [token](AsioWait&) { token.object->cancel(); });
}

template <class Operation>
auto make_handler(const std::shared_ptr<Operation>& operation, UseFiber<> /*token*/,
                  [[maybe_unused]] const auto& start) {
#if BOOST_VERSION >= 107700
  if constexpr (requires { start.get_executor(); }) {
    return CancellableHandler(operation, start.get_executor(), [](AsioWait& wait) {
      wait.signal.emit(boost::asio::cancellation_type::terminal);
    });
  } else
#endif
    return FiberHandler(operation);
}

}  // namespace detail

}  // namespace ramie

template <class Object, class Returned, class... Results>
class boost::asio::async_result<ramie::UseFiber<Object>, Returned(Results...)> {
  using Completion = ramie::detail::AsioCompletion<std::decay_t<Results>...>;
  using Operation = ramie::detail::AsioOperation<std::decay_t<Results>...>;

 public:
  using return_type = typename Completion::Type;

  template <class Start, class... Arguments>
  static return_type initiate(Start start, ramie::UseFiber<Object> token, Arguments&&... arguments) {
    ramie::throw_if_cancelled();
    const auto operation = std::make_shared<Operation>();
    auto handler = ramie::detail::make_handler(operation, token, start);
    [&](auto taken) {
      std::move(start)(std::move(taken), std::forward<Arguments>(arguments)...);
    }(std::move(handler));  // A handler that `start` leaves behind is dropped here, before the wait.
    const bool interrupted = !operation->wait();
    if (!operation->results) return Completion::dropped();
    if (interrupted && std::apply(Completion::aborted, *operation->results)) ramie::detail::throw_cancelled();
    return std::apply(Completion::deliver, std::move(*operation->results));
  }
};
