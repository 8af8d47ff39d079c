#include "tests/stress/leg.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>

#include "tests/stress/footprint.hpp"

namespace ramie::stress {
namespace {

/// A leg this long has time for waits of seconds.
constexpr auto long_leg = 10s;

void play_one(Dice dice, Progress& progress) {
  const std::size_t index = dice.bits() % scenarios.size();
  const Scenario& scenario = scenarios[index];
  if (scenario.needs_threads && progress.max_threads != Options{}.max_threads) return;
  ++progress.playing[index];
  const AtExit done([&] { --progress.playing[index]; });
  const auto limit = dice.one_in(4) ? Timeout(dice.moment() * 4) : Timeout(Clock::duration::max());
  try {
    static_cast<void>(with_timeout(limit, [&] { scenario.play(dice); }));
  } catch (const TaskCancelled&) {
    require(cancelled(), "only a shutdown cancels a task unasked");
  }
}

void play_wave(Dice& dice, Progress& progress) {
  TaskGroup group;
  for (int count = dice.size(4); count != 0; --count) {
    group.go([&progress, own = dice.fork()] { play_one(own, progress); });
  }
  withhold_descriptors(dice);
  group.wait();
  require(Token::alive() == 0, "every object is destroyed, once");
  ++progress.waves;
}

/// Stays parked for as long as its runtime plays, which may be long enough to have its stack packed away.
void keep_secret(const Chan<std::uint64_t>& questions, std::uint64_t secret) {
  std::array<volatile std::uint64_t, 600> copies{};
  for (auto& copy : copies) copy = secret;
  const auto asked = questions.recv();
  for (const auto& copy : copies) require(asked == +copy, "a compact fiber's stack comes back as it was");
}

void play_runtime(Dice dice, Clock::duration length, bool rests, Progress& progress) {
  const int keepers = dice.size(5);
  const std::uint64_t secret = dice.bits();
  const Chan<std::uint64_t> questions;
  TaskGroup group;
  for (int i = 0; i < keepers; ++i) group.go({.compact = true}, [=] { keep_secret(questions, secret); });

  const auto end = Clock::now() + length;
  do {
    play_wave(dice, progress);
  } while (Clock::now() < end);
  if (rests) {
    sleep_for(dice.between(1900, 2400) * 1ms);  // About when spare threads retire.
    play_wave(dice, progress);
  }
  for (int i = 0; i < keepers; ++i) questions.send(secret);
  group.wait();

  // The shutdown finds these at any stage.
  for (int count = dice.size(3); count != 0; --count) go(play_one, dice.fork(), std::ref(progress));
  if (dice.one_in(2)) sleep_for(dice.moment());
}

Options draw_options(Dice& dice) {
  Options options{.procs = dice.one_in(8) ? 64 : dice.size(6),
                  .stack_size = (128 << 10) * dice.between(1, 3)};
  if (dice.one_in(4)) options.max_threads = *options.procs + dice.between(0, 3);
  return options;
}

void plant_deadlock(Dice dice) {
  try {
    run([&] { run_many(dice, dice.size(4), [](int, Dice&) { Event().wait(); }); });
  } catch (const Deadlock&) {
    return;
  }
  fail("a deadlock is reported");
}

}  // namespace

void fail(const char* promise, SourceSite site) {
  std::fprintf(stderr, "stress: broken at %s:%u: %s\n", site.file, site.line, promise);
  std::abort();
}

void play(const Leg& leg, Progress& progress) {
  mallopt(M_ARENA_MAX, 4);  // NOLINT(concurrency-mt-unsafe): or the mappings would grow with the cores.
  Dice dice(leg.seed);
  dump_fibers_on_sigquit();
  become(leg.machine, dice);
  while (!unless_refused([] { run(dump_fibers); })) {  // Whatever is set up once belongs to the start.
  }
  const Footprint start = Footprint::measure();
  const auto end = Clock::now() + leg.length;
  if (leg.length >= long_leg) unless_refused([&] { plant_deadlock(dice.fork()); });

  while (Clock::now() < end || progress.waves == 0) {
    const Options options = draw_options(dice);
    const bool lingers = dice.one_in(50);
    const Clock::duration length = lingers ? leg.length / 20 : dice.moment() * 50;
    const bool rests = lingers && leg.length >= long_leg && dice.one_in(2);
    progress.procs = *options.procs;
    progress.max_threads = options.max_threads;
    unless_refused([&, own = dice.fork()] {
      run(options, [&] { play_runtime(own, std::min(length, end - Clock::now()), rests, progress); });
      ++progress.runtimes;
    });
    require(Token::alive() == 0, "a shutdown destroys every object");
    require(stats().stacks == 0, "a shutdown gives back every stack");
    Footprint::measure().require_no_growth_from(start);
  }
  std::printf("  from %s\n  to   %s\n", start.text().c_str(), Footprint::measure().text().c_str());
}

}  // namespace ramie::stress
