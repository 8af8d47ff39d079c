#include "runtime/trace/trace.hpp"

#include <cstdlib>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/scheduler/scheduler.hpp"
#include "runtime/trace/trace_file.hpp"

namespace ramie::detail {
namespace {

/// The run that the calling worker is in.
constinit thread_local std::optional<TraceEvent> current_run;

TraceLane lane_of(const Processor* processor) noexcept {
  if (processor == nullptr) return {TraceLane::Kind::thread, static_cast<std::uint32_t>(this_thread_id())};
  return {TraceLane::Kind::processor, static_cast<std::uint32_t>(processor->index)};
}

void flush_all() {
  const AllRuntimes runtimes;
  for (Scheduler* scheduler : runtimes.list) {
    if (scheduler->trace) scheduler->trace->flush();
  }
}

}  // namespace

std::unique_ptr<Trace> Trace::from_environment(std::size_t procs) {
  const char* path = std::getenv("RAMIE_TRACE");  // NOLINT(concurrency-mt-unsafe)
  if (path == nullptr || *path == '\0') return nullptr;
  [[maybe_unused]] static const int registered = std::atexit(flush_all);
  return std::make_unique<Trace>(checked_trace_path(path), procs);
}

Trace::Trace(std::string path, std::size_t procs) : path_(std::move(path)), steals_(procs) {}

void Trace::begin_run(const Fiber& fiber, const Processor* processor) noexcept {
  TraceEvent run{.lane = lane_of(processor), .time = real_now(), .fiber = fiber.id};
  if (processor != nullptr) {
    for (std::uint64_t& seen = steals_[processor->index]; seen < processor->steals.get(); ++seen) {
      add({TraceEvent::Kind::steal, run.lane, run.time, run.fiber});
    }
  }
  run.file = fiber.spawn_file;
  run.line = fiber.spawn_line;
  if (fiber.extras != nullptr) fiber.extras->name.copy(run.name.data(), run.name.size() - 1);
  current_run = run;
}

void Trace::end_run(const Fiber* fiber, const Processor* processor) noexcept {
  TraceEvent run = *std::exchange(current_run, std::nullopt);
  run.length = real_now() - run.time;
  // A run that lost its processor would overlap those of the next holder.
  if (lane_of(processor) != run.lane) run.lane = lane_of(nullptr);
  run.ended = fiber == nullptr;
  if (fiber != nullptr && fiber->state.is_open()) run.wait = fiber->reason.load(relaxed)->text;
  add(run);
}

void Trace::made_runnable(const Fiber& fiber, TraceEvent::Kind kind) noexcept {
  const Worker* worker = Worker::current();
  const bool by_own_fiber = current_run && worker != nullptr && worker->scheduler.trace.get() == this;
  add({kind, by_own_fiber ? current_run->lane : lane_of(nullptr), real_now(), fiber.id});
}

void Trace::add(const TraceEvent& event) noexcept {
  const std::lock_guard guard(lock_);
  if (events_.size() == most_trace_events) events_.pop_front();
  events_.push_back(event);
}

void Trace::flush() noexcept {
  const sanitizer::Unseen unseen;
  std::deque<TraceEvent> events;
  {
    const std::lock_guard guard(lock_);
    events.swap(events_);
  }
  write_trace(path_, steals_.size(), events);
}

}  // namespace ramie::detail
