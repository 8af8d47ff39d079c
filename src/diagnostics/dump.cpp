// The second half of a dump: groups become text.

#include <ramie/inspect.hpp>

#include <algorithm>
#include <span>
#include <string_view>
#include <unordered_map>

#include <ramie/detail/outcome.hpp>

#include "runtime/os/sanitizer.hpp"
#include "runtime/os/thread.hpp"
#include "src/diagnostics/fiber_groups.hpp"
#include "src/diagnostics/symbols.hpp"

namespace ramie {
namespace detail {
namespace {

std::string fibers(std::size_t count) { return std::to_string(count) + (count == 1 ? " fiber" : " fibers"); }

std::string state_of(const FiberLook& look) {
  switch (look.state) {
    case FiberLook::State::running:
      return "running";
    case FiberLook::State::runnable:
      return "ready to run";
    case FiberLook::State::not_started:
      return "not started";
    case FiberLook::State::packed:
      return std::string("waiting on ") + look.wait + ", with a packed stack";
    default:
      return std::string("waiting on ") + look.wait;
  }
}

bool starts_fiber(std::string_view function) {
  constexpr std::string_view starts[] = {"ramie::detail::fiber_entry(", "ramie::detail::run_main(",
                                         "ramie::detail::call_on_stack("};
  return std::ranges::any_of(starts, [&](std::string_view start) { return function.starts_with(start); });
}

/// Without the compiler's notes, and for Ramie's inner functions without their parameters.
std::string abridged(std::string_view function) {
  function = function.substr(0, function.find(" [clone "));
  if (!function.starts_with("ramie::detail::")) return std::string(function);
  std::string kept;
  int depth = 0;
  for (const char c : function) {
    if (c == ')') --depth;
    if (depth == 0) kept += c;
    if (c == '(') ++depth;
  }
  return kept;
}

class DumpText {
 public:
  void add_runtime(std::span<const FiberGroup> groups) {
    // A tree of tasks has a group for each of its branches.
    constexpr std::size_t most_groups = 1000;

    std::size_t total = 0;
    for (const FiberGroup& group : groups) total += group.size;
    if (!text.empty()) text += '\n';
    text += "runtime " + std::to_string(++runtimes_) + ": " + fibers(total) + '\n';

    // The middle ones go: a lone fiber may be the one that is stuck, and a crowd may be a leak.
    const std::size_t left_out = groups.size() - std::min(groups.size(), most_groups);
    const std::size_t before_gap = (groups.size() - left_out) / 2;
    for (const FiberGroup& group : groups.first(before_gap)) add_group(group);
    if (left_out != 0) text += "\n(" + std::to_string(left_out) + " more groups are left out)\n";
    for (const FiberGroup& group : groups.subspan(before_gap + left_out)) add_group(group);
  }

  std::string text;

 private:
  void add_group(const FiberGroup& group) {
    const FiberLook& look = group.look;
    text += '\n' + fibers(group.size) + ' ' + state_of(look) + ", spawned at " + look.spawn_file + ':' +
            std::to_string(look.spawn_line) + '\n';
    for (const FiberGroup::Member& member : group.members) {
      text += (&member == group.members.data() ? "  fiber " : ", ") + std::to_string(member.id);
      if (!member.name.empty()) text += ' ' + member.name;
    }
    if (group.size > group.members.size())
      text += " and " + std::to_string(group.size - group.members.size()) + " more";
    text += '\n';
    add_backtrace(look.backtrace);
  }

  void add_backtrace(const Backtrace& backtrace) {
    int depth = 0;
    for (const std::uintptr_t address : backtrace) {
      std::vector<Symbol>& symbols = symbols_[address];
      if (symbols.empty()) symbols = symbols_at(address);
      for (const Symbol& symbol : symbols) {
        if (starts_fiber(symbol.function)) return;
        text += "    #" + std::to_string(depth++) + ' ' + abridged(symbol.function) + " at " + symbol.place +
                '\n';
      }
    }
    if (backtrace.size() == StackWalker::most_frames) text += "    ...\n";
  }

  int runtimes_ = 0;
  std::unordered_map<std::uintptr_t, std::vector<Symbol>> symbols_;
};

std::string text_of(const std::vector<std::vector<FiberGroup>>& runtimes) {
  DumpText dump;
  for (const auto& groups : runtimes) dump.add_runtime(groups);
  return runtimes.empty() ? "no runtime is running\n" : std::move(dump.text);
}

}  // namespace
}  // namespace detail

std::string dump_fibers() {
  using namespace detail;
  const sanitizer::Unseen unseen;
  struct Job {
    std::vector<std::vector<FiberGroup>> runtimes = group_all_fibers();
    Outcome<std::string> text;
  } job;

  // Reading debug information and demangling take more stack than a fiber may have.
  const auto write = [](void* argument) {
    const sanitizer::Unseen also_unseen;
    Job& given = *static_cast<Job*>(argument);
    given.text.capture([&] { return text_of(given.runtimes); });
  };
  Thread writer;
  if (writer.start("ramie-dump", all_signals(), write, &job) != 0) write(&job);
  writer.join();
  return job.text.take();
}

}  // namespace ramie
