// Mixes every feature under injected faults, and checks that nothing hangs, is lost or grows.

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <random>
#include <span>
#include <string_view>

#include "tests/stress/leg.hpp"

namespace ramie::stress {
namespace {

struct Plan {
  std::uint32_t seconds = 60;
  std::uint32_t seed = std::random_device()();
  /// Empty for all of them.
  std::string_view machine;

  [[nodiscard]] bool includes(const Machine& candidate) const {
    return machine.empty() || machine == candidate.name;
  }
};

bool read_number(std::string_view text, std::uint32_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

std::optional<Plan> read_plan(std::span<char*> words) {
  Plan plan;
  for (; words.size() >= 2; words = words.subspan(2)) {
    const std::string_view option = words[0];
    if (option == "--machine") {
      plan.machine = words[1];
    } else if (!(option == "--seconds" && read_number(words[1], plan.seconds)) &&
               !(option == "--seed" && read_number(words[1], plan.seed))) {
      return std::nullopt;
    }
  }
  return words.empty() ? std::optional(plan) : std::nullopt;
}

int usage() {
  std::fputs("usage: stress [--seconds N] [--seed N] [--machine NAME]\nmachines:", stderr);
  for (const Machine& machine : machines) std::fprintf(stderr, " %s", machine.name);
  std::fputs("\n", stderr);
  return 2;
}

int carry_out(const Plan& plan) {
  int legs = 0;
  for (const Machine& machine : machines) legs += plan.includes(machine) ? 1 : 0;
  if (legs == 0) return usage();
  const Clock::duration length = Clock::duration(plan.seconds * 1s) / legs;

  Dice dice(plan.seed);
  bool passed = true;
  for (const Machine& machine : machines) {
    const Leg leg{machine, dice.bits(), length};
    if (!plan.includes(machine)) continue;
    std::printf("--seed %u --machine %s\n", plan.seed, machine.name);
    passed &= supervise(leg);
  }
  std::puts(passed ? "passed" : "FAILED");
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace ramie::stress

int main(int argc, char** argv) {
  using namespace ramie::stress;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // A child must not inherit unwritten lines.
  const auto plan = read_plan({argv + 1, argv + argc});
  return plan ? carry_out(*plan) : usage();
}
