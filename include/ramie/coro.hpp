#pragma once

// The bridge to C++20 coroutines: `await` in a fiber, and `co_await` on a Task.

#include <atomic>
#include <coroutine>
#include <type_traits>
#include <utility>

#include <ramie/cancel.hpp>
#include <ramie/event.hpp>
#include <ramie/go.hpp>
#include <ramie/task.hpp>

namespace ramie {

namespace detail {

/// Suspends a coroutine until a task has ended. A fiber of the task's runtime watches it, and resumes the
/// coroutine.
template <class T>
class TaskAwaiter {
 public:
  explicit TaskAwaiter(Task<T>& task) noexcept : task_(task) {}
  TaskAwaiter(TaskAwaiter&& other) noexcept : task_(other.task_) {}  // Only before it is awaited.
  TaskAwaiter& operator=(TaskAwaiter&&) = delete;

  /// A coroutine destroyed while suspended here cancels the task, and waits until the watcher has let go.
  ~TaskAwaiter() {
    if (!suspended_.exchange(false)) return;
    const Shield shield;
    task_.cancel();
    watcher_left_.wait();
  }

  [[nodiscard]] bool await_ready() const noexcept { return task_.done(); }

  bool await_suspend(std::coroutine_handle<> coroutine) {
    FiberCell& task = *task_.cell_;
    const SpawnRequest request{spawn_site(task), nullptr, &scheduler_of(task)};
    Error refusal{};
    FiberCell* watcher = draft_fiber(request, refusal);
    if (watcher == nullptr && task_.done()) return false;
    if (watcher == nullptr) throw_refusal(request, refusal);
    suspended_.store(true);
    launch_detached(*watcher, [this, &task, coroutine] {
      await_fiber(task);
      if (suspended_.exchange(false)) return coroutine.resume();
      watcher_left_.set();
    });
    return true;
  }

  T await_resume() {
    const Shield shield;  // The coroutine is not the cancelled one, even if its watcher is.
    return task_.join();
  }

 private:
  Task<T>& task_;
  /// Whoever clears it, the watcher or the destructor, decides whether the coroutine resumes.
  std::atomic<bool> suspended_ = false;
  Event watcher_left_;
};

}  // namespace detail

/// `co_await task` is `join` for a coroutine, which then goes on on a fiber of the task's runtime, or where
/// it was if the task had ended. It throws `TaskCancelled` if cancellation ended the task, and refuses as
/// `go` does.
template <class T>
detail::TaskAwaiter<T> operator co_await(Task<T>& task) noexcept {
  return detail::TaskAwaiter<T>(task);
}

template <class T>
detail::TaskAwaiter<T> operator co_await(Task<T>&& task) noexcept {
  return detail::TaskAwaiter<T>(task);
}

namespace detail {

/// The object whose `await_` members `co_await awaitable` would call.
template <class A>
decltype(auto) awaiter_of(A&& awaitable) {
  if constexpr (requires { std::forward<A>(awaitable).operator co_await(); }) {
    return std::forward<A>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<A>(awaitable)); }) {
    return operator co_await(std::forward<A>(awaitable));
  } else {
    return static_cast<A&>(awaitable);
  }
}

template <class A>
concept Awaitable = requires(A&& awaitable) {
  detail::awaiter_of(std::forward<A>(awaitable)).await_ready();
  detail::awaiter_of(std::forward<A>(awaitable)).await_resume();
};

/// What `await_resume` gives, with an rvalue reference made a value: it may point into the awaiter.
template <class A, class R = decltype(detail::awaiter_of(std::declval<A>()).await_resume())>
using AwaitResult = std::conditional_t<std::is_rvalue_reference_v<R>, std::remove_cvref_t<R>, R>;

/// An empty coroutine that stands in for a fiber: resuming it wakes the fiber.
class StandIn {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    /// Sets the event only once the coroutine has suspended, since the fiber then destroys it.
    struct Finish : std::suspend_always {
      void await_suspend(Handle self) const noexcept { self.promise().resumed.set(); }
    };

    StandIn get_return_object() { return StandIn(Handle::from_promise(*this)); }
    [[nodiscard]] std::suspend_always initial_suspend() const noexcept { return {}; }
    [[nodiscard]] Finish final_suspend() const noexcept { return {}; }
    void return_void() const noexcept {}
    void unhandled_exception() const noexcept {}

    Event resumed;
  };

  static StandIn make() { co_return; }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() { coroutine_.destroy(); }

  /// Does what the language does with each kind of `await_suspend`, and waits to be resumed.
  void suspend_on(auto& awaiter) const {
    using Kind = decltype(awaiter.await_suspend(coroutine_));
    const Shield shield;
    if constexpr (std::is_void_v<Kind>) {
      awaiter.await_suspend(coroutine_);
    } else if constexpr (std::is_same_v<Kind, bool>) {
      if (!awaiter.await_suspend(coroutine_)) return;
    } else {
      awaiter.await_suspend(coroutine_).resume();
    }
    coroutine_.promise().resumed.wait();
  }

 private:
  explicit StandIn(Handle coroutine) noexcept : coroutine_(coroutine) {}

  Handle coroutine_;
};

}  // namespace detail

/// `co_await` for a fiber or a plain thread: waits for `awaitable`, then returns its result or rethrows. A
/// caller that is already cancelled gets `Cancelled` before anything starts. After that the wait runs to its
/// end, because an awaitable cannot be told to stop and may be using the caller's locals.
template <detail::Awaitable A>
detail::AwaitResult<A> await(A&& awaitable) {
  throw_if_cancelled();
  auto&& awaiter = detail::awaiter_of(std::forward<A>(awaitable));
  if (!awaiter.await_ready()) detail::StandIn::make().suspend_on(awaiter);
  return awaiter.await_resume();
}

}  // namespace ramie
