#include <ramie/runtime.hpp>

#include <algorithm>

#include "runtime/os/fatal.hpp"
#include "runtime/scheduler/wait.hpp"

namespace ramie {

detail::FiberCell& detail::draft_main(Scheduler& scheduler, SourceSite site) {
  constexpr std::size_t main_stack_size = std::size_t{8} << 20;
  const FiberOptions options{.name = "main",
                             .stack_size = std::max(main_stack_size, scheduler.settings.stack_size)};
  return draft_or_throw({site, &options, &scheduler});
}

void detail::run_main(Scheduler& scheduler, FunctionRef main, SourceSite site) {
  refuse_in_simulation("run()");
  struct Frame {
    FunctionRef main;
    bool ended = false;
  };
  const auto body = [](FiberCell& cell) {
    Frame& frame = FrameSlot<Frame>::get(cell);
    frame.main();
    Worker::current()->scheduler.main_ended(frame.ended);
  };
  FiberCell& cell = draft_main(scheduler, site);
  const Frame& frame = FrameSlot<Frame>::build(cell, Frame{main});
  launch_fiber(cell, body, Ownership::joinable);
  scheduler.await_main(Fiber::of(cell), frame.ended);
}

Runtime::Runtime(const Options& options) {
  detail::refuse_in_simulation("a Runtime");
  scheduler_ = std::make_unique<detail::Scheduler>(detail::Settings::from(options));
}

Runtime::~Runtime() {
  // A forked child has none of the threads, and a fiber that called exit() would wait for itself.
  if (scheduler_->inherited() || detail::Worker::exiting_from() == scheduler_.get()) {
    [[maybe_unused]] static const detail::Scheduler* volatile left_running = nullptr;
    left_running = scheduler_.release();
    return;
  }
  const detail::Worker* worker = detail::Worker::current();
  if (worker != nullptr && &worker->scheduler == scheduler_.get()) {
    detail::fatal("a Runtime was destroyed by one of its own fibers; destroy it from outside");
  }
  // Here and not in the scheduler's destructor, since fibers may still call this object's members.
  scheduler_->shut_down();
}

int procs() noexcept {
  const detail::Worker* worker = detail::Worker::current();
  return worker != nullptr ? static_cast<int>(worker->scheduler.settings.procs) : 0;
}

bool on_fiber() noexcept { return detail::fiber_on(detail::Worker::current()) != nullptr; }

}  // namespace ramie
