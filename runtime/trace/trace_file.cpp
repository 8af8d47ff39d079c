#include "runtime/trace/trace_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <unordered_map>

#include "runtime/os/fatal.hpp"
#include "runtime/os/futex.hpp"

namespace ramie::detail {
namespace {

constexpr std::string_view opening = R"({"displayTimeUnit":"ns","traceEvents":[)";
constexpr std::string_view closing = "\n]}\n";

/// The length of the well-formed UTF-8 character that `text` starts with, or 0.
std::size_t character_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  const int least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  const std::size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

/// The inside of a JSON string.
std::string escaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const auto first = static_cast<unsigned char>(text.front());
    if (length == 0 || first < 0x20 || first == '"' || first == '\\') {
      char escape[7];
      std::snprintf(escape, sizeof escape, "\\u%04x", length == 0 ? 0xfffd : first);
      out += escape;
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(length != 0 ? length : 1);
  }
  return out;
}

double microseconds(Duration duration) { return std::chrono::duration<double, std::micro>(duration).count(); }

/// What the process has written last.
struct Written {
  std::string path;
  std::size_t events = 0;
  int runtimes = 0;
  std::uint64_t arrows = 0;
};

class Writer {
 public:
  Writer(std::FILE* file, Written& written) : file_(file), written_(written) {}

  void write(std::size_t procs, const std::deque<TraceEvent>& events) {
    const int runtime = ++written_.runtimes;
    std::fprintf(file_,
                 "\n"
                 R"({"ph":"M","pid":%d,"name":"process_name","args":{"name":"runtime %d"}})",
                 runtime, runtime);
    for (std::uint32_t i = 0; i < procs; ++i) name_lane({TraceLane::Kind::processor, i});
    for (const TraceEvent& event : events) {
      name_lane(event.lane);
      event.kind == TraceEvent::Kind::run ? write_run(event) : write_instant(event);
    }
  }

 private:
  struct Arrow {
    std::uint64_t id;
    TimePoint start;
  };

  void begin(char phase, TraceLane lane, TimePoint time) {
    constexpr std::uint32_t first_thread_lane = 10'000;  // Past every processor.
    const std::uint32_t id = lane.number + (lane.kind == TraceLane::Kind::thread ? first_thread_lane : 1);
    std::fprintf(file_,
                 ",\n"
                 R"({"ph":"%c","pid":%d,"tid":%u,"ts":%.3f,)",
                 phase, written_.runtimes, id, microseconds(time.time_since_epoch()));
  }

  void name_lane(TraceLane lane) {
    if (!lanes_.insert(lane).second) return;
    begin('M', lane, {});
    std::fprintf(file_, R"("name":"thread_name","args":{"name":"%s %u"}})",
                 lane.kind == TraceLane::Kind::processor ? "processor" : "thread", lane.number);
  }

  void write_run(const TraceEvent& run) {
    const std::string site = escaped(run.file) + ':' + std::to_string(run.line);
    const std::string name =
        run.name[0] != '\0' ? escaped(run.name.data()) : site.substr(site.rfind('/') + 1);
    const std::string then = run.ended             ? "ended"
                             : run.wait != nullptr ? "waited on " + escaped(run.wait)
                                                   : "stayed runnable";
    begin('X', run.lane, run.time);
    std::fprintf(file_,
                 R"("dur":%.3f,"name":"%s","args":{"fiber":%)" PRIu64 R"(,"spawned at":"%s","then":"%s"}})",
                 microseconds(run.length), name.c_str(), run.fiber, site.c_str(), then.c_str());

    // A wake-up can be recorded before the end of the run that it follows.
    const auto arrow = arrows_.find(run.fiber);
    if (arrow == arrows_.end() || arrow->second.start > run.time) return;
    write_arrow_end('f', run, arrow->second.id);
    arrows_.erase(arrow);
  }

  void write_instant(const TraceEvent& event) {
    constexpr const char* names[] = {"run", "spawn", "wake", "steal"};
    begin('i', event.lane, event.time);
    std::fprintf(file_, R"("s":"t","name":"%s","args":{"fiber":%)" PRIu64 "}}",
                 names[static_cast<int>(event.kind)], event.fiber);
    if (event.kind == TraceEvent::Kind::steal) return;
    arrows_[event.fiber] = {++written_.arrows, event.time};
    write_arrow_end('s', event, written_.arrows);
  }

  void write_arrow_end(char phase, const TraceEvent& event, std::uint64_t id) {
    begin(phase, event.lane, event.time);
    std::fprintf(file_, R"("cat":"ramie","name":"runnable","bp":"e","id":%)" PRIu64 "}", id);
  }

  std::FILE* file_;
  Written& written_;
  std::set<TraceLane> lanes_;
  /// By the fiber that has yet to run.
  std::unordered_map<std::uint64_t, Arrow> arrows_;
};

/// Null if the file is not one that can be added to.
std::FILE* reopen(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r+e");
  if (file == nullptr || std::fseek(file, -static_cast<long>(closing.size()), SEEK_END) == 0) return file;
  std::fclose(file);
  return nullptr;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

std::string checked_trace_path(const char* path) {
  std::FILE* file = std::fopen(path, "ae");
  if (file == nullptr) {
    const std::string cause = last_error();
    throw std::invalid_argument("ramie: RAMIE_TRACE is \"" + std::string(path) +
                                "\", but must name a file that can be written: " + cause);
  }
  std::fclose(file);
  const std::unique_ptr<char, void (*)(void*)> absolute(realpath(path, nullptr), std::free);
  return absolute ? absolute.get() : path;
}

void write_trace(const std::string& path, std::size_t procs, const std::deque<TraceEvent>& events) {
  static constinit ThreadLock lock;
  const std::lock_guard guard(lock);
  static Written& written = *new Written;  // A static Runtime may outlive any other static.

  const bool fits = written.path == path && written.events + events.size() <= most_trace_events;
  std::FILE* file = fits ? reopen(path) : nullptr;
  if (file != nullptr) {
    std::fputc(',', file);
  } else if (file = std::fopen(path.c_str(), "we"); file != nullptr) {
    written = {path};
    std::fputs(opening.data(), file);
  } else {
    return report("cannot write the trace to " + path + ": " + last_error());
  }
  written.events += events.size();
  Writer(file, written).write(procs, events);
  std::fputs(closing.data(), file);
  const bool failed = std::ferror(file) != 0;
  if (std::fclose(file) != 0 || failed) report("the trace in " + path + " is cut short: " + last_error());
}

}  // namespace ramie::detail
