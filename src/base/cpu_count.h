#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace nearmost {

// The tightest CPU quota, rounded up, of this process's cgroup and its ancestors (v1 or v2), on
// the system whose /proc and /sys lie under `root`.
std::optional<std::size_t> cgroup_cpu_limit(const std::filesystem::path& root);

}  // namespace nearmost
