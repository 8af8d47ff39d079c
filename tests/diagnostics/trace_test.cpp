#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <sstream>

#include "tests/diagnostics/support.hpp"
#include "tests/support/environment.hpp"

namespace ramie::test {
namespace {

std::string trace_of(void (*program)()) {
  const std::string path = testing::TempDir() + "ramie-trace-" + std::to_string(getpid()) + ".json";
  const ScopedVariable trace("RAMIE_TRACE", path);
  program();
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  return text.str();
}

TEST(Trace, HasALanePerProcessorWithRunsWakeUpsAndSteals) {
  const std::string trace = trace_of([] {
    run({.procs = 2}, [] {
      const Chan<int> orders;
      Task<void> waiter = spawn({.name = "waiter"}, [&] { orders.recv(); });
      settled_dump();
      orders.send(1);
      waiter.join();
      while (stats().steals == 0) {
        std::atomic<bool> ran{false};
        const auto bait = spawn([&] { ran = true; });
        while (!ran) {
        }
      }
    });
  });
  for (const char* part : {R"("processor 0")", R"("processor 1")", R"("name":"waiter")", R"("name":"wake")",
                           R"("name":"steal")", R"("ph":"f")", "waited on a channel receive"}) {
    EXPECT_TRUE(contains(trace, part)) << part;
  }
  EXPECT_TRUE(trace.ends_with("}\n]}\n"));
}

TEST(Trace, KeepsNamesAsTextAndHoldsEachRuntime) {
  const std::string trace = trace_of([] {
    run([] { spawn({.name = "\"},\\\n\xff\xc3\xa9"}, [] {}).join(); });
    simulate({.seed = 1}, [] {});
  });
  EXPECT_TRUE(contains(trace, R"("name":"\u0022},\u005c\u000a\ufffd)"
                              "\xc3\xa9\""))
      << trace;
  EXPECT_EQ(occurrences(trace, "process_name"), 2U);
  EXPECT_EQ(occurrences(trace, "]}"), 1U);
}

TEST(Trace, KeepsTheLatestEventsOfALongRun) {
  if (under_tsan) GTEST_SKIP() << "filling the trace takes too long here";
  const std::string trace = trace_of([] {
    simulate({.seed = 1}, [] {
      spawn({.name = "early"}, [] {}).join();
      for (int i = 0; i < 210'000; ++i) yield();
      spawn({.name = "late"}, [] {}).join();
    });
  });
  EXPECT_LE(occurrences(trace, R"("ph":"X")"), 200'000U);
  EXPECT_TRUE(contains(trace, R"("late")") && !contains(trace, R"("early")"));
}

TEST(Trace, AFileThatCannotBeWrittenIsRefusedByName) {
  const ScopedVariable trace("RAMIE_TRACE", testing::TempDir() + "no/such/folder.json");
  const std::string what = message_of<std::invalid_argument>([] { run([] {}); });
  EXPECT_TRUE(contains(what, "RAMIE_TRACE") && contains(what, "No such file")) << what;
}

}  // namespace
}  // namespace ramie::test
