#pragma once

// The timeline that RAMIE_TRACE asks for. A runtime keeps its latest events in memory, and writes them when
// it shuts down or the process exits.

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "runtime/fiber/fiber.hpp"
#include "runtime/os/futex.hpp"
#include "runtime/trace/event.hpp"

namespace ramie::detail {

class Processor;

class Trace {
 public:
  /// Null unless RAMIE_TRACE names a file. Throws `std::invalid_argument` if that cannot be written.
  static std::unique_ptr<Trace> from_environment(std::size_t procs);

  Trace(std::string path, std::size_t procs);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { flush(); }

  /// A worker's home context, around each run of a fiber, with the processor that it holds or null. A fiber
  /// that has ended is given as null.
  void begin_run(const Fiber& fiber, const Processor* processor) noexcept;
  void end_run(const Fiber* fiber, const Processor* processor) noexcept;

  /// Anyone.
  void made_runnable(const Fiber& fiber, TraceEvent::Kind kind) noexcept;
  void flush() noexcept;

 private:
  void add(const TraceEvent& event) noexcept;

  const std::string path_;
  /// For each processor, and only for its holder: how many of its steals are in the trace.
  std::vector<std::uint64_t> steals_;
  ThreadLock lock_;
  std::deque<TraceEvent> events_;
};

}  // namespace ramie::detail
