// A timer's channel buffers nothing. Its value comes into being when a receiver finds it due, so stopping the
// timer cannot leave a stale one behind.

#include <stdexcept>

#include <ramie/timer.hpp>

namespace ramie {
namespace {

/// When a timer is next due, and how often after that.
struct Schedule {
  Clock::time_point due = no_deadline;
  Clock::duration period{0};
  bool running = false;
};

class TimerChannel final : public detail::Channel<Clock::time_point> {
 public:
  explicit TimerChannel(const Schedule& schedule) noexcept : Channel(0) { follow(schedule); }

  /// Whether the old schedule still had a value to give.
  bool reschedule(const Schedule& schedule) noexcept {
    detail::schedule_point();
    detail::WakeList woken;
    const detail::Locked locked(lock_);
    const bool was_running = running_;
    follow(schedule);
    recall_receivers(woken);
    return was_running;
  }

 private:
  void follow(const Schedule& schedule) noexcept {
    due_ = schedule.due;
    period_ = schedule.period;
    running_ = schedule.running;
    refresh_hints();
  }

  void pop(void* slot) override {
    hand_over(&due_, slot);
    if (period_.count() == 0) return follow({});
    const Clock::time_point latest_tick = due_ + (Clock::now() - due_) / period_ * period_;
    due_ = Timeout(period_).after(latest_tick);
  }

  void destroy() noexcept override { delete this; }

  Clock::duration period_{0};
  bool running_ = false;
};

Schedule once(Clock::time_point due) { return {due, Clock::duration::zero(), true}; }

Schedule every(Timeout period) {
  if (period.length().count() == 0) throw std::invalid_argument("a Ticker's period must be more than zero");
  return {period.after(Clock::now()), period.length(), true};
}

bool reschedule(const detail::ChanHandle& timer, const Schedule& schedule) {
  if (timer.is_nil()) throw std::logic_error("this Timer or Ticker was moved from: copy it to share it");
  return static_cast<TimerChannel*>(core_of(timer))->reschedule(schedule);
}

}  // namespace

Timer::Timer() : Receiver(new TimerChannel({})) {}
Timer::Timer(Timeout delay) : Timer(delay.after(Clock::now())) {}
Timer::Timer(detail::Deadline due) : Receiver(new TimerChannel(once(due.time()))) {}

bool Timer::stop() const { return reschedule(*this, {}); }
bool Timer::reset(Timeout delay) const { return reset(delay.after(Clock::now())); }
bool Timer::reset(detail::Deadline due) const { return reschedule(*this, once(due.time())); }

Ticker::Ticker(Timeout period) : Receiver(new TimerChannel(every(period))) {}

void Ticker::stop() const { reschedule(*this, {}); }
void Ticker::reset(Timeout period) const { reschedule(*this, every(period)); }

}  // namespace ramie
