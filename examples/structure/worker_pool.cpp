// Runs batches of jobs, eight at a time. A batch stops at its first error or when its time is up, and in
// either case every job has ended before the batch returns.

#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

#include <ramie/ramie.hpp>

using namespace std::chrono_literals;

namespace {

struct Job {
  std::chrono::milliseconds latency = 5ms;
  bool corrupt = false;
};

void process(const Job& job, std::size_t id) {
  ramie::sleep_for(job.latency);  // Stands for a request: cancellation ends any wait in the same way.
  if (job.corrupt) throw std::runtime_error("job " + std::to_string(id) + " is corrupt");
}

void run_batch(const char* name, const std::vector<Job>& jobs, ramie::Timeout timeout) {
  std::atomic<int> done = 0;
  try {
    const auto finished = ramie::with_timeout(timeout, [&] {
      ramie::TaskGroup pool;
      pool.set_limit(8);
      for (std::size_t id = 0; id < jobs.size() && !pool.cancelled(); ++id) {
        pool.go([&, id] {
          process(jobs[id], id);
          ++done;
        });
      }
      pool.wait();
    });
    std::printf("%s: %s%d jobs done\n", name, finished ? "" : "timed out with ", done.load());
  } catch (const std::runtime_error& error) {
    std::printf("%s: %s; stopped with %d jobs done\n", name, error.what(), done.load());
  }
}

}  // namespace

int main() {
  ramie::run([] {
    std::vector<Job> jobs(40);
    run_batch("healthy", jobs, 30s);
    jobs[7] = {.corrupt = true};
    run_batch("corrupt", jobs, 30s);
    jobs[7] = {.latency = 1h};
    run_batch("stuck", jobs, 200ms);
  });
}
