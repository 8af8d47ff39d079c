#pragma once

#include <string>

namespace ramie::detail {

/// The CPUs in the calling thread's affinity mask.
int allowed_cpus() noexcept;

/// The tightest CPU quota on this process's cgroups and their ancestors, rounded up to whole CPUs; or 0.
int cgroup_cpu_quota(const std::string& membership = "/proc/self/cgroup",
                     const std::string& mount = "/sys/fs/cgroup");

}  // namespace ramie::detail
