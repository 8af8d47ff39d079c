#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include <ramie/options.hpp>
#include <ramie/timer.hpp>

namespace ramie {

/// Calls a function in a detached fiber once a delay has passed, even if this object has gone by then. The
/// fiber is parked meanwhile, and the runtime's shutdown cancels it. One fiber at a time may use the object.
class AfterFunc {
 public:
  /// Refuses as `go` does.
  template <std::invocable F>
  AfterFunc(Timeout delay, F f, SourceSite site = SourceSite::here())
      : function_(std::make_shared<F>(std::move(f))),
        call_([](void* function) { (*static_cast<F*>(function))(); }),
        site_(site) {
    reset(delay);
  }

  /// True if that prevented the call. It does not wait for a call that has begun.
  bool stop();

  /// `stop`, whose result it gives, and another call after `delay`. Refuses as `go` does, changing nothing.
  bool reset(Timeout delay);

 private:
  std::shared_ptr<void> function_;
  void (*call_)(void*);
  SourceSite site_;
  /// Each start has a timer of its own.
  Timer timer_;
};

}  // namespace ramie
