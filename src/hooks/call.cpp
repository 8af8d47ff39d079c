#include "src/hooks/call.hpp"

#include <exception>

#include <ramie/cancel.hpp>

#include "runtime/os/fatal.hpp"

namespace ramie::detail::hooks {
namespace {

void yield_in_place() noexcept {
  const Pin pin;
  Worker& worker = *Worker::current();
  yield_fiber(worker, *worker.running_fiber());
}

}  // namespace

bool is_refused(const char* operation) noexcept {
  if (simulation_count.load(relaxed) == 0) [[likely]]
    return false;
  try {
    refuse_in_simulation(operation);
    return false;
  } catch (const std::exception& refusal) {
    std::string_view text = refusal.what();
    if (constexpr std::string_view prefix = "ramie: "; text.starts_with(prefix))
      text.remove_prefix(prefix.size());
    report(text);
    errno = ENOTSUP;
    return true;
  }
}

void share_thread() noexcept {
  constexpr unsigned calls_per_turn = 64;  // Enough for a turn to cost little beside their system calls.
  static constinit thread_local unsigned calls = 0;
  const Worker& worker = *Worker::current();
  if (worker.is_asked() && has_neighbours(worker) && ++calls % calls_per_turn == 0 && can_park_here())
    yield_in_place();
}

bool pause_until(TimePoint deadline) noexcept {
  static constexpr WaitReason on_sleep{"a sleep"};
  const Pin pin;
  const bool has_length = deadline > TimePoint{};
  if (has_length && wait_once(on_sleep, deadline, [](Waiter&) {}).status != WaitStatus::cancelled)
    return true;
  yield_in_place();  // Also when cancelled, since the caller may not look at the result, and sleep again.
  if (!has_length && !cancelled()) return true;
  errno = ECANCELED;
  return false;
}

}  // namespace ramie::detail::hooks
