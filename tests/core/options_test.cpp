#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "runtime/os/cpus.hpp"
#include "runtime/scheduler/settings.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/support.hpp"

namespace ramie::test {
namespace {

using detail::Settings;

std::string complaint(const Options& options) {
  return message_of<std::invalid_argument>([&] { run(options, [] {}); });
}

TEST(Options, ABadValueIsNamed) {
  EXPECT_TRUE(contains(complaint({.procs = 0}), "procs is 0"));
  EXPECT_TRUE(contains(complaint({.procs = -1}), "procs is -1"));
  EXPECT_TRUE(contains(complaint({.procs = 1'000'000}), "procs"));
  EXPECT_TRUE(contains(complaint({.stack_size = 100}), "stack_size is 100"));
  EXPECT_TRUE(contains(complaint({.max_fibers = 0}), "max_fibers"));
  EXPECT_TRUE(contains(complaint({.procs = 4, .max_threads = 2}), "max_threads"));
  run([] { EXPECT_THROW(go({.stack_size = 1}, [] {}), std::invalid_argument); });
}

TEST(Options, TheEnvironmentIsReadAsPeopleTypeIt) {
  for (const char* text : {"3", " 3 ", "+3", "03", "3\r\n"}) {
    const ScopedVariable variable("RAMIE_PROCS", text);
    EXPECT_EQ(run(procs), 3) << text;
    EXPECT_EQ(Settings::from({.procs = 2}).procs, 2U);
  }
  for (const char* text : {"524288", "512k", "512K", "512 KiB", "512kb", "0.5M", " .5 MB "}) {
    const ScopedVariable variable("RAMIE_STACK_SIZE", text);
    EXPECT_EQ(Settings::from({}).stack_size, 512U << 10) << text;
  }
  const ScopedVariable blank("RAMIE_PROCS", "");
  EXPECT_LE(run(procs), detail::allowed_cpus());
}

TEST(Options, ABadVariableIsNamedWithItsValue) {
  for (const char* text : {"0", "-2", "two", "2x", "1.5", "nan", "99999999999999999999999"}) {
    const ScopedVariable variable("RAMIE_PROCS", text);
    EXPECT_TRUE(contains(complaint({}), std::string("RAMIE_PROCS is \"") + text)) << text;
  }
  for (const char* text : {"256", "big", "1T", "-1M", "2G"}) {
    const ScopedVariable variable("RAMIE_STACK_SIZE", text);
    EXPECT_TRUE(contains(complaint({}), "RAMIE_STACK_SIZE")) << text;
  }
}

TEST(Options, TheTightestCgroupQuotaCapsTheProcessors) {
  const std::filesystem::path root = testing::TempDir() + "ramie-cgroup-" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  const auto quota = [&] { return detail::cgroup_cpu_quota(root / "membership", root); };

  write("membership", "0::/pod/app\n");
  write("pod/app/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), 0);
  write("pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota(), 3);

  write("membership", "3:cpuset:/\n2:cpu,cpuacct:/job\n");
  write("cpu/job/cpu.cfs_period_us", "100000\n");
  write("cpu/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota(), 0);
  write("cpu/job/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(quota(), 1);
  std::filesystem::remove_all(root);
}

TEST(Options, StartingWithoutDescriptorsSaysSo) {
  if (under_asan) GTEST_SKIP() << "UBSan needs a pipe to check a virtual call";
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit none{0, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  const std::string message = message_of<std::system_error>([] { run([] {}); });
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_TRUE(contains(message, "Too many open files")) << message;
  EXPECT_EQ(run([] { return 1; }), 1);
}

}  // namespace
}  // namespace ramie::test
