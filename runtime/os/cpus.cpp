#include "runtime/os/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace ramie::detail {
namespace {

/// Reads cgroup v2's one file or v1's two. "max" and -1 both mean no quota, and give 0.
int quota_in(const std::string& folder) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : 0;
}

}  // namespace

int allowed_cpus() noexcept {
  cpu_set_t masks[8];  // The kernel supports 8,192 CPUs, and one set holds 1,024.
  return sched_getaffinity(0, sizeof masks, masks) == 0 ? CPU_COUNT_S(sizeof masks, masks) : 1;
}

int cgroup_cpu_quota(const std::string& membership, const std::string& mount) {
  int tightest = 0;
  std::ifstream lines(membership);
  // Each line is "id:controllers:path", and v2 names no controllers.
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = controllers.empty() ? mount : mount + "/cpu";
    for (;; path.resize(path.rfind('/'))) {
      if (const int quota = quota_in(root + path); quota != 0) {
        tightest = tightest == 0 ? quota : std::min(tightest, quota);
      }
      if (path.find('/') == std::string::npos) break;
    }
  }
  return tightest;
}

}  // namespace ramie::detail
