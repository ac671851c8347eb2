#include "base/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

#include "base/arithmetic.h"
#include "nearmost/context.h"

namespace nearmost {
namespace {

std::optional<std::size_t> quota_in(const std::filesystem::path& group) {
  // "No limit" is written "max" in v2, which reads as 0, and -1 in v1.
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return ceil_div(quota, period);
}

std::size_t cpus_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};  // one cpu_set_t holds only 1,024 CPUs
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof mask, mask.data());
}

}  // namespace

std::optional<std::size_t> cgroup_cpu_limit(const std::filesystem::path& root) {
  std::optional<std::size_t> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string hierarchy;
  std::string controllers;
  std::string path;
  while (std::getline(memberships, hierarchy, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (!controllers.empty() &&
        fmt::format(",{},", controllers).find(",cpu,") == std::string::npos) {
      continue;
    }
    // Inside a container the mount may start anywhere along the path, so look at every level.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_in(root / "sys/fs/cgroup" / controllers / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::size_t default_threads() {
  static const std::optional<std::size_t> quota = cgroup_cpu_limit("/");
  const std::size_t allowed = cpus_in_affinity_mask();
  return std::min(allowed, quota.value_or(allowed));
}

}  // namespace nearmost
