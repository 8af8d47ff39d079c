#pragma once

#include <concepts>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <ramie/detail/function_ref.hpp>
#include <ramie/go.hpp>
#include <ramie/options.hpp>
#include <ramie/task.hpp>

namespace ramie {

/// Thrown by `run` when no fiber can ever wake. `what()` lists each one's name, wait and spawn site.
class Deadlock : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// Runs `main`, which must not throw, as a fiber with a large stack and waits for it. Throws `Deadlock`.
void run_main(Scheduler& scheduler, FunctionRef main, SourceSite site);

template <class F>
std::invoke_result_t<F> run_for_result(Scheduler& scheduler, F&& f, SourceSite site) {
  Outcome<std::invoke_result_t<F>> outcome;
  run_main(scheduler, [&] { outcome.capture(std::forward<F>(f)); }, site);
  if (outcome.exception()) throw_if_task_cancelled(outcome.exception());
  return outcome.take();
}

}  // namespace detail

/// A scheduler and its threads, for embedding in a larger program. Any thread may call its members.
class Runtime {
 public:
  explicit Runtime(const Options& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// Cancels the remaining fibers and waits for them to unwind. One that can never wake is abandoned and
  /// reported to standard error.
  ~Runtime();

  template <detail::FiberFunction F>
  void go(F&& f, SourceSite site = SourceSite::here()) {
    detail::launch_detached(detail::draft_or_throw({site, nullptr, scheduler_.get()}), std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  void go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
    detail::launch_detached(detail::draft_or_throw({site, &options, scheduler_.get()}), std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  Result<void> try_go(F&& f, SourceSite site = SourceSite::here()) {
    return detail::try_launch({site, nullptr, scheduler_.get()}, std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  Result<void> try_go(const FiberOptions& options, F&& f, SourceSite site = SourceSite::here()) {
    return detail::try_launch({site, &options, scheduler_.get()}, std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  Task<detail::FiberResult<F>> spawn(F&& f, SourceSite site = SourceSite::here()) {
    return detail::launch_task({site, nullptr, scheduler_.get()}, std::forward<F>(f));
  }

  template <detail::FiberFunction F>
  Task<detail::FiberResult<F>> spawn(const FiberOptions& options, F&& f,
                                     SourceSite site = SourceSite::here()) {
    return detail::launch_task({site, &options, scheduler_.get()}, std::forward<F>(f));
  }

  /// Runs `f` as a fiber with an 8 MiB stack, and returns its result or rethrows. Other fibers go on, unless
  /// it throws `Deadlock`: then the runtime has shut down.
  template <std::invocable F>
  std::invoke_result_t<F> run(F&& f, SourceSite site = SourceSite::here()) {
    return detail::run_for_result(*scheduler_, std::forward<F>(f), site);
  }

 private:
  std::unique_ptr<detail::Scheduler> scheduler_;
};

/// Runs `f` as the first fiber of a new runtime and returns its result or rethrows, once the remaining
/// fibers have been cancelled and have ended. Detached fibers must not borrow the locals of `f`.
template <std::invocable F>
std::invoke_result_t<F> run(const Options& options, F&& f, SourceSite site = SourceSite::here()) {
  return Runtime(options).run(std::forward<F>(f), site);
}

template <std::invocable F>
std::invoke_result_t<F> run(F&& f, SourceSite site = SourceSite::here()) {
  return run(Options{}, std::forward<F>(f), site);
}

/// The processors of the calling fiber's runtime; 0 on a plain thread.
[[nodiscard]] int procs() noexcept;

/// Whether the caller is a fiber.
[[nodiscard]] bool on_fiber() noexcept;

}  // namespace ramie
