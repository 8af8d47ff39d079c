#include <stdexcept>
#include <utility>

#include <ramie/after_func.hpp>
#include <ramie/go.hpp>

namespace ramie {

bool AfterFunc::stop() {
  const bool prevented = timer_.stop();
  core_of(timer_)->close();  // Ends the fiber that waits for it.
  return prevented;
}

bool AfterFunc::reset(Timeout delay) {
  if (function_ == nullptr) throw std::logic_error("this AfterFunc was moved from: reset the one it went to");
  Timer next;
  const auto wait_and_call = [next, function = function_, call = call_] {
    if (next.recv()) call(function.get());
  };
  go(wait_and_call, site_);
  const bool prevented = stop();
  timer_ = std::move(next);
  timer_.reset(delay);
  return prevented;
}

}  // namespace ramie
