#include "runtime/scheduler/settings.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>

#include "runtime/os/cpus.hpp"

namespace ramie::detail {
namespace {

struct Range {
  std::int64_t least;
  std::int64_t most;
  const char* text;
};

constexpr Range procs_range{1, 4096, "a whole number from 1 to 4096"};
constexpr Range stack_range{16 << 10, 1 << 30, "a size from 16 KiB to 1 GiB, such as 524288, 512K or 2M"};
constexpr Range positive{1, INT64_MAX, "at least 1"};

[[noreturn]] void reject(std::string_view source, const std::string& value, std::string_view wanted) {
  throw std::invalid_argument("ramie: " + std::string(source) + " is " + value + ", but must be " +
                              std::string(wanted));
}

std::size_t checked(std::int64_t value, const Range& range, std::string_view source) {
  if (value < range.least || value > range.most) reject(source, std::to_string(value), range.text);
  return static_cast<std::size_t>(value);
}

/// The bytes in a unit such as "k", "mb" or "gib", or 0.
double size_unit(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t power = std::string_view("kmg").find(unit.front());
  unit.remove_prefix(1);
  const bool known = power != unit.npos && (unit.empty() || unit == "b" || unit == "i" || unit == "ib");
  return known ? static_cast<double>(1024 << (10 * power)) : 0;
}

double no_unit(std::string_view unit) { return unit.empty() ? 1 : 0; }

/// Nothing if the variable is unset or blank.
std::optional<std::size_t> from_environment(const char* name, const Range& range,
                                            double (*unit)(std::string_view)) {
  const char* raw = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  std::string_view text = raw != nullptr ? raw : "";
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.empty()) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);

  double number = 0;
  const char* end = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed).ptr;
  std::string suffix;
  for (const unsigned char c : std::string_view(end, text.end())) {
    if (std::isspace(c) == 0) suffix += static_cast<char>(std::tolower(c));
  }
  number *= unit(suffix);
  const bool in_range =
      number >= static_cast<double>(range.least) && number <= static_cast<double>(range.most);
  if (!in_range || (suffix.empty() && number != std::floor(number))) {
    reject(name, '"' + std::string(raw) + '"', range.text);
  }
  return static_cast<std::size_t>(number);
}

std::size_t default_procs() {
  if (const auto procs = from_environment("RAMIE_PROCS", procs_range, no_unit)) return *procs;
  const int quota = cgroup_cpu_quota();
  return std::min<std::int64_t>(allowed_cpus(), quota != 0 ? quota : procs_range.most);
}

}  // namespace

std::size_t default_stack_size() {
  return from_environment("RAMIE_STACK_SIZE", stack_range, size_unit).value_or(256 << 10);
}

std::size_t checked_stack_size(std::int64_t bytes, std::string_view source) {
  return checked(bytes, stack_range, source);
}

Settings Settings::from(const Options& options) {
  Settings settings{};
  settings.max_fibers = checked(options.max_fibers, positive, "Options::max_fibers");
  settings.max_threads = checked(options.max_threads, positive, "Options::max_threads");
  settings.stack_size = options.stack_size ? checked_stack_size(*options.stack_size, "Options::stack_size")
                                           : default_stack_size();
  settings.procs = options.procs ? checked(*options.procs, procs_range, "Options::procs")
                                 : std::min(default_procs(), settings.max_threads);
  if (settings.max_threads < settings.procs) {
    reject("Options::max_threads", std::to_string(settings.max_threads),
           "at least Options::procs, which is " + std::to_string(settings.procs));
  }
  return settings;
}

}  // namespace ramie::detail
