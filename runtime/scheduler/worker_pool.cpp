#include "runtime/scheduler/worker_pool.hpp"

#include <algorithm>
#include <new>

#include "runtime/scheduler/scheduler.hpp"

namespace ramie::detail {

WorkerPool::WorkerPool(Scheduler& scheduler)
    : idle(static_cast<std::uint32_t>(scheduler.settings.procs)),
      scheduler_(scheduler),
      signal_mask_(without_faults(blocked_signals())) {
  for (const auto& processor : scheduler.processors) idle_processors_.push_back(processor.get());
  std::reverse(idle_processors_.begin(), idle_processors_.end());
}

int WorkerPool::start() noexcept {
  Guard guard(lock_);
  return start_thread(guard, {});
}

void WorkerPool::stop() noexcept {
  Guard guard(lock_);
  stopping_ = true;
  while (!sleepers_.empty()) {
    rouse(guard, *sleepers_.back(), {});
    guard.lock();
  }
  guard.unlock();
  scheduler_.poller.interrupt();
  for (Backoff backoff; starting_.load(acquire) != 0;) backoff.pause();
  for (const auto& worker : workers_) worker->thread.join();
}

Processor* WorkerPool::pop_idle() noexcept {
  if (idle_processors_.empty()) return nullptr;
  Processor* processor = idle_processors_.back();
  idle_processors_.pop_back();
  idle.processor_taken();
  return processor;
}

void WorkerPool::push_idle(Processor& processor) noexcept {
  processor.holder.store(nullptr, relaxed);
  idle_processors_.push_back(&processor);
  idle.processor_idled();
}

Processor* WorkerPool::take_idle_processor() noexcept {
  if (idle.idle() == 0) return nullptr;
  const Guard guard(lock_);
  return pop_idle();
}

void WorkerPool::start_searcher() noexcept {
  Guard guard(lock_);
  if (!idle.needs_searcher()) return;
  idle.start_searching();
  dispatch(guard, {pop_idle(), true});
}

void WorkerPool::hand_on(Processor& processor) noexcept {
  processor.expose();
  processor.holder.store(nullptr, relaxed);
  Guard guard(lock_);
  if (processor.has_work()) return dispatch(guard, {&processor, false});
  push_idle(processor);
  guard.unlock();
  if (scheduler_.has_shared_work()) wake_searcher();
}

Worker* WorkerPool::sleeping_listener() const noexcept {
  Worker* listener = listener_.load(relaxed);
  return listener != nullptr && listener->state.load(relaxed) == Worker::State::listening ? listener
                                                                                          : nullptr;
}

void WorkerPool::dispatch(Guard& guard, Worker::Orders orders) noexcept {
  // A worker that keeps its thread for a lock holder would only hand the processor on again.
  const auto is_free = [](const Worker* worker) { return worker->parked_lock_holders == 0; };
  if (const auto found = std::find_if(sleepers_.rbegin(), sleepers_.rend(), is_free);
      found != sleepers_.rend()) {
    rouse(guard, **found, orders);
  } else if (Worker* listener = sleeping_listener()) {
    rouse(guard, *listener, orders);
  } else {
    start_thread(guard, orders);
  }
}

void WorkerPool::mark_awake(Worker& worker) noexcept {
  if (worker.state.load(relaxed) == Worker::State::sleeping) {
    sleepers_.erase(std::find(sleepers_.rbegin(), sleepers_.rend(), &worker).base() - 1);
  }
  worker.state.store(Worker::State::awake, relaxed);
  ++awake_;
  ++wakeups_;
}

void WorkerPool::rouse(Guard& guard, Worker& worker, Worker::Orders orders) noexcept {
  const bool listening = worker.state.load(relaxed) == Worker::State::listening;
  mark_awake(worker);
  worker.orders = orders;
  guard.unlock();
  if (listening && &worker != Worker::current()) scheduler_.poller.interrupt();
  // The listener waits for this too, so it never clears the interrupt before it is made.
  worker.doorbell.ring();
}

int WorkerPool::start_thread(Guard& guard, Worker::Orders orders, Fiber* first) noexcept {
  const sanitizer::Unseen unseen;
  Worker* worker = nullptr;
  int error = EAGAIN;
  if (threads_ < scheduler_.settings.max_threads && !stopping_) {
    try {
      if (retired_.empty()) {
        // Room for every worker in every list, so that nothing allocates later.
        for (auto* list : {&sleepers_, &retiring_, &retired_}) list->reserve(workers_.capacity() + 1);
        retired_.push_back(workers_.emplace_back(std::make_unique<Worker>(scheduler_)).get());
      }
      worker = retired_.back();
      retired_.pop_back();
    } catch (const std::bad_alloc&) {
      error = ENOMEM;
    }
  }

  if (worker != nullptr) {
    ++threads_;
    mark_awake(*worker);
    worker->orders = orders;
    worker->chosen = first;
    starting_.fetch_add(1, relaxed);
    guard.unlock();
    error = ENOMEM;
    if (worker->supplies.open()) {
      const auto main = [](void* self) { static_cast<Worker*>(self)->run(); };
      error = worker->thread.start("ramie-worker", signal_mask_, main, worker);
      if (error != 0) worker->supplies.close();
    }
    guard.lock();
    starting_.fetch_sub(1, release);
    if (error != 0) {
      --threads_;
      --awake_;
      worker->state.store(Worker::State::retired, relaxed);
      retired_.push_back(worker);
    }
  }

  // Without a thread the processor stays idle until a worker comes back, or the monitor tries again.
  if (error != 0 && orders.processor != nullptr) push_idle(*orders.processor);
  if (error != 0 && orders.search) idle.stop_searching();
  out_of_threads_.store(error != 0, relaxed);
  guard.unlock();
  if (error != 0) scheduler_.monitor.wake_if_dozing();
  return error;
}

void WorkerPool::wake_for_mail(Worker& worker) noexcept {
  // Either this sees the worker asleep, or sleep() sees the mail.
  if (worker.state.load(seq_cst) == Worker::State::awake) return;
  Guard guard(lock_);
  // By now it may have read the mail unaided, and even have retired.
  const Worker::State state = worker.state.load(relaxed);
  if (state == Worker::State::sleeping || state == Worker::State::listening) rouse(guard, worker, {});
}

bool WorkerPool::run_on_spare_thread(Fiber& fiber) noexcept {
  Guard guard(lock_);
  const auto found = std::find_if(sleepers_.rbegin(), sleepers_.rend(),
                                  [](const Worker* worker) { return worker->residents == 0; });
  if (found == sleepers_.rend()) return start_thread(guard, {}, &fiber) == 0;
  (*found)->chosen = &fiber;
  rouse(guard, **found, {});
  return true;
}

bool WorkerPool::run_on_emptier_thread(Fiber& fiber, std::uint32_t residents) noexcept {
  Guard guard(lock_);
  if (idle_processors_.empty()) return false;
  Worker* emptiest = nullptr;
  Worker* vacant = nullptr;
  std::size_t hosts = awake_;
  const auto consider = [&](Worker* worker) {
    if (worker->residents == 0) {
      vacant = worker;
      return;
    }
    ++hosts;
    if (worker->parked_lock_holders != 0 || worker->residents >= residents) return;
    residents = worker->residents;
    emptiest = worker;
  };
  std::ranges::for_each(sleepers_, consider);
  if (Worker* listener = sleeping_listener()) consider(listener);

  // No more threads than processors take them in, since each that has any stays.
  if (hosts < scheduler_.settings.procs) {
    if (vacant == nullptr) return start_thread(guard, {pop_idle()}, &fiber) == 0;
    emptiest = vacant;
  }
  if (emptiest == nullptr) return false;
  emptiest->chosen = &fiber;
  rouse(guard, *emptiest, {pop_idle()});
  return true;
}

bool WorkerPool::sleep(Worker& worker, Processor* processor, bool was_searching, FiberList& found) noexcept {
  Guard guard(lock_);
  if (processor != nullptr) push_idle(*processor);
  if (was_searching) idle.stop_searching();
  if (stopping_) return false;
  // With no processor idle, each event would wake it only to pass the fiber to a worker that polls anyway.
  const bool listens =
      listener_.load(relaxed) == nullptr && worker.parked_lock_holders == 0 && !idle_processors_.empty();
  if (listens) {
    listener_.store(&worker, seq_cst);
  } else {
    sleepers_.push_back(&worker);
  }
  worker.state.store(listens ? Worker::State::listening : Worker::State::sleeping, seq_cst);
  const bool was_last = --awake_ == 0;
  guard.unlock();

  // Whoever queued something since this worker last looked may have counted on it.
  if (worker.has_mail()) wake_for_mail(worker);
  if (scheduler_.has_shared_work()) wake_searcher();
  if (was_last) scheduler_.on_all_asleep();

  if (!listens) return sleep_on_doorbell(worker);
  listen(worker, found);
  return true;
}

namespace {

/// After this long asleep a worker gives its stock back, and its thread too if that is spare.
constexpr Duration long_sleep = 2s;

}  // namespace

bool WorkerPool::sleep_on_doorbell(Worker& worker) noexcept {
  if (worker.doorbell.wait(real_now() + long_sleep)) return true;
  worker.supplies.return_stock();
  Guard guard(lock_);
  const bool retires = worker.state.load(relaxed) == Worker::State::sleeping && worker.residents == 0 &&
                       threads_ > scheduler_.settings.procs;
  if (retires) {
    std::erase(sleepers_, &worker);
    worker.state.store(Worker::State::retired, relaxed);
    --threads_;
    retiring_.push_back(&worker);
  }
  guard.unlock();
  scheduler_.monitor.wake_if_dozing();  // There is memory to trim, and perhaps a thread to join.
  return !retires && worker.doorbell.wait();
}

void WorkerPool::listen(Worker& worker, FiberList& found) noexcept {
  const TimePoint return_stock_at = real_now() + long_sleep;
  for (;;) {
    const bool has_stock = worker.supplies.has_stock();
    if (!worker.doorbell.rung()) scheduler_.poll(has_stock ? static_cast<int>(long_sleep / 1ms) : -1, found);

    Guard guard(lock_);
    const bool roused = worker.state.load(relaxed) == Worker::State::awake;
    if (roused || stopping_ || !found.empty()) {
      if (!roused) mark_awake(worker);
      guard.unlock();
      if (roused) {
        worker.doorbell.wait();
        scheduler_.poller.clear_interrupt();
      }
      // Only now may another worker listen: the interrupt that was cleared cannot have been meant for it.
      listener_.store(nullptr, seq_cst);
      return;
    }
    guard.unlock();
    if (has_stock && real_now() >= return_stock_at) {
      worker.supplies.return_stock();
      scheduler_.monitor.wake_if_dozing();
    }
  }
}

void WorkerPool::join_retired() noexcept {
  Guard guard(lock_);
  while (!retiring_.empty() && starting_.load(relaxed) == 0) {
    Worker* worker = retiring_.back();
    retiring_.pop_back();
    guard.unlock();
    worker->thread.join();
    guard.lock();
    retired_.push_back(worker);
  }
}

WorkerPool::Census WorkerPool::census() noexcept {
  const Guard guard(lock_);
  Census census{threads_, awake_, wakeups_, scheduler_.guests.credit()};
  for (const auto& worker : workers_) census.credit += worker->supplies.credit();
  if (simulated_ != nullptr) census.credit += simulated_->supplies.credit();
  return census;
}

}  // namespace ramie::detail
