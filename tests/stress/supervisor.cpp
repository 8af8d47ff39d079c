#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <new>
#include <string>
#include <vector>

#include "tests/stress/leg.hpp"

namespace ramie::stress {
namespace {

/// A wave takes milliseconds, but the machine may be crowded.
constexpr auto hang_after = 30s;

[[noreturn]] void be_child(const Leg& leg, Progress& progress) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  play(leg, progress);
  progress.over = true;
  while (!progress.left_alone) sleep_for(1ms);  // LeakSanitizer stops the threads itself.
  std::exit(EXIT_SUCCESS);                      // NOLINT(concurrency-mt-unsafe): its threads have ended.
}

std::vector<std::filesystem::path> threads_of(pid_t child) {
  std::vector<std::filesystem::path> threads;
  std::error_code gone;
  std::filesystem::directory_iterator entry("/proc/" + std::to_string(child) + "/task", gone);
  for (; entry != std::filesystem::directory_iterator(); entry.increment(gone)) threads.push_back(*entry);
  return threads;
}

void pester(pid_t child, Dice& dice) {
  for (const auto& thread : threads_of(child)) {
    if (dice.one_in(4)) tgkill(child, std::stoi(thread.filename()), SIGUSR1);
  }
  if (dice.one_in(32)) {
    kill(child, SIGSTOP);
    sleep_for(dice.moment() * 50);
    kill(child, SIGCONT);
  }
}

std::string first_line_of(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  return line;
}

void dump_and_kill(pid_t child) {
  std::puts("  HANG. Its threads, and where the kernel holds them:");
  for (const auto& thread : threads_of(child)) {
    std::printf("    %s %s\n", first_line_of(thread / "comm").c_str(),
                first_line_of(thread / "wchan").c_str());
  }
  kill(child, SIGQUIT);  // It dumps its fibers.
  sleep_for(3s);
  kill(child, SIGKILL);
}

void report_failure(const Progress& progress, int status) {
  std::printf("  FAILED with %s %d, at %ld processors and at most %ld threads, while playing:",
              WIFSIGNALED(status) ? "signal" : "status",
              WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status), progress.procs.load(),
              progress.max_threads.load());
  for (std::size_t i = 0; i < scenarios.size(); ++i) {
    if (progress.playing[i] != 0) std::printf(" %s", scenarios[i].name);
  }
  std::puts("");
}

}  // namespace

bool supervise(const Leg& leg) {
  void* shared = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(shared != MAP_FAILED, "there is a page to share");
  const AtExit unmap([&] { munmap(shared, sizeof(Progress)); });
  Progress& progress = *new (shared) Progress{};

  // The child inherits this. Without SA_RESTART, each signal makes a system call fail with EINTR.
  struct sigaction interrupt{};
  interrupt.sa_handler = [](int) {};
  sigaction(SIGUSR1, &interrupt, nullptr);

  const pid_t child = fork();
  require(child >= 0, "a child can be started");
  if (child == 0) be_child(leg, progress);

  Dice dice(leg.seed);
  int status = 0;
  long waves = 0;
  for (auto last_wave = Clock::now(); waitpid(child, &status, WNOHANG) == 0; sleep_for(dice.moment() * 16)) {
    progress.left_alone = progress.over.load();
    if (!progress.left_alone) pester(child, dice);
    if (const long now = progress.waves; std::exchange(waves, now) != now) last_wave = Clock::now();
    if (Clock::now() - last_wave < hang_after) continue;
    dump_and_kill(child);
    waitpid(child, &status, 0);
    report_failure(progress, status);
    return false;
  }
  std::printf("  %ld runtimes, %ld waves\n", progress.runtimes.load(), progress.waves.load());
  if (status != 0) report_failure(progress, status);
  return status == 0;
}

}  // namespace ramie::stress
