#pragma once

#include <exception>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <ramie/detail/outcome.hpp>
#include <ramie/detail/spawn.hpp>
#include <ramie/errno.hpp>

namespace ramie {

/// Thrown by `Task::join` when a cancellation ended the task but not the joiner.
class TaskCancelled : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "the task was cancelled"; }
};

template <class T>
class Task;

namespace detail {

/// A task's outcome, in front of its closure. The closure ends with the fiber, the outcome with the Task.
template <class T>
struct TaskOutcome : Outcome<T> {
  using Destroy = void (*)(FiberCell&) noexcept;
  explicit TaskOutcome(Destroy destroy_frame) noexcept : destroy(destroy_frame) {}
  Destroy destroy;
};

template <class T, class Closure>
struct TaskFrame : TaskOutcome<T> {
  template <class F>
  TaskFrame(std::in_place_t, F&& f)
      : TaskOutcome<T>(&FrameSlot<TaskFrame>::destroy), closure(std::forward<F>(f)) {}
  ~TaskFrame() {}  // NOLINT(*-use-equals-default): run() has destroyed the closure.

  static void run(FiberCell& cell) {
    TaskFrame& frame = FrameSlot<TaskFrame>::get(cell);
    frame.capture(frame.closure);
    destroy_shielded<Closure>([&] { frame.closure.~Closure(); });
  }

  union {
    Closure closure;
  };
};

template <class T>
class TaskAwaiter;

[[noreturn]] void throw_not_joinable();
/// Throws what a joiner sees of a task that ended by `Cancelled`; returns for any other exception.
void throw_if_task_cancelled(const std::exception_ptr& exception);

template <class F>
Task<FiberResult<F>> launch_task(const SpawnRequest& request, F&& f);

}  // namespace detail

/// Owns a fiber and its result. Destroying it cancels the fiber and waits for it, so the fiber may borrow
/// whatever outlives the Task.
template <class T>
class [[nodiscard]] Task {
 public:
  Task() = default;
  Task(Task&& other) noexcept : cell_(std::exchange(other.cell_, nullptr)), outcome_(other.outcome_) {}
  Task& operator=(Task&& other) noexcept {
    Task taken(std::move(other));
    std::swap(cell_, taken.cell_);
    std::swap(outcome_, taken.outcome_);
    return *this;
  }

  /// Reports an exception that nobody joined to standard error.
  ~Task() {
    if (cell_ != nullptr) [[unlikely]]
      cancel_and_wait();
  }

  /// Waits for the fiber, then returns its result or rethrows. A cancelled joiner cancels the fiber and still
  /// waits: it gets the value or exception if there is one, and otherwise `Cancelled`. Throws `TaskCancelled`
  /// if the task alone was cancelled, and `std::logic_error` if it is not `joinable()`.
  T join() {
    if (cell_ == nullptr) [[unlikely]]
      detail::throw_not_joinable();
    const detail::WaitStatus status = detail::await_fiber(*cell_);
    const Releaser releaser{*this};
    if (outcome_->exception()) [[unlikely]]
      detail::throw_if_task_cancelled(outcome_->exception());
    if (std::is_void_v<T> && status == detail::WaitStatus::cancelled && !outcome_->exception()) {
      detail::throw_cancelled();
    }
    return outcome_->take();
  }

  /// Makes the fiber's waits throw `Cancelled`. Does nothing once the task has been joined.
  void cancel() noexcept {
    if (cell_ != nullptr) detail::cancel_fiber(*cell_);
  }

  /// False once joined or moved from.
  [[nodiscard]] bool joinable() const noexcept { return cell_ != nullptr; }

  /// Whether the fiber has ended, so that `join` would not wait.
  [[nodiscard]] bool done() const noexcept { return cell_ == nullptr || detail::fiber_ended(*cell_); }

 private:
  friend class detail::TaskAwaiter<T>;
  template <class F>
  friend Task<detail::FiberResult<F>> detail::launch_task(const detail::SpawnRequest&, F&&);

  struct Releaser {
    Task& task;
    ~Releaser() {
      detail::FiberCell& cell = *std::exchange(task.cell_, nullptr);
      if (static_cast<void*>(task.outcome_) == cell.bytes) [[likely]] {
        task.outcome_->~TaskOutcome();  // All that is left of a frame in the cell.
      } else {
        task.outcome_->destroy(cell);
      }
      detail::release_fiber(cell);
    }
  };

  Task(detail::FiberCell& cell, detail::TaskOutcome<T>& outcome) noexcept
      : cell_(&cell), outcome_(&outcome) {}

  [[gnu::noinline]] void cancel_and_wait() noexcept {
    const Shield shield;
    cancel();
    detail::await_fiber(*cell_);
    const Releaser releaser{*this};
    if (outcome_->exception()) detail::report_unseen(outcome_->exception(), detail::spawn_site(*cell_));
  }

  detail::FiberCell* cell_ = nullptr;
  detail::TaskOutcome<T>* outcome_ = nullptr;
};

template <class F>
Task<detail::FiberResult<F>> detail::launch_task(const SpawnRequest& request, F&& f) {
  using Frame = TaskFrame<FiberResult<F>, std::decay_t<F>>;
  FiberCell& cell = draft_or_throw(request);
  Frame& frame = FrameSlot<Frame>::build(cell, std::in_place, std::forward<F>(f));
  launch_fiber(cell, &Frame::run, Ownership::joinable);
  return {cell, frame};
}

/// Starts `f` as a fiber whose result can be joined. Refuses as `go` does.
template <detail::FiberFunction F>
Task<detail::FiberResult<F>> spawn(F&& f, SourceSite site = SourceSite::here()) {
  return detail::launch_task({site}, std::forward<F>(f));
}

template <detail::FiberFunction F>
Task<detail::FiberResult<F>> spawn(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
  return detail::launch_task({site, &options}, std::forward<F>(f));
}

}  // namespace ramie
