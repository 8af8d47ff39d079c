#include "runtime/scheduler/netpoller.hpp"

#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {

int Netpoller::start() noexcept {
  return thread_.start(
      "ramie-netpoll", all_signals(), [](void* self) { static_cast<Netpoller*>(self)->run(); }, this);
}

void Netpoller::stop() noexcept {
  stopping_.store(true, seq_cst);
  scheduler_.poller.interrupt();
  doorbell_.ring();
  thread_.join();
}

void Netpoller::cover_if_neglected() noexcept {
  if (!polled_.exchange(false, relaxed)) cover();
}

void Netpoller::cover() noexcept {
  if (!scheduler_.workers.has_listener() && !on_duty_.exchange(true, seq_cst)) doorbell_.ring();
}

void Netpoller::run() noexcept {
  const sanitizer::Unseen unseen;
  while (doorbell_.wait() && !stopping_.load(seq_cst)) {
    do {
      FiberList found;
      scheduler_.poll(-1, found);
      if (found.empty()) continue;
      scheduler_.ready_all(found, nullptr);
      if (scheduler_.workers.idle.idle() == 0)
        scheduler_.monitor.wake();  // A processor may have to be freed.
    } while (!stopping_.load(seq_cst) && !scheduler_.workers.has_listener() && !polled_.load(relaxed));
    on_duty_.store(false, seq_cst);
    if (!scheduler_.workers.has_listener()) scheduler_.monitor.wake_if_dozing();
  }
}

}  // namespace ramie::detail
