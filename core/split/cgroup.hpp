// The CPU quota of a process, under version 2 of Linux's cgroups.
#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace catena::parallel {

/// The lowest quota of its cgroup and those above it, in cores rounded up; or SIZE_MAX.
inline size_t cores_in_quota(const std::filesystem::path& memberships = "/proc/self/cgroup",
                             std::filesystem::path folder = "/sys/fs/cgroup") {
  std::string line;
  for (std::ifstream lines(memberships); std::getline(lines, line) && !line.starts_with("0::/");) line.clear();
  size_t cores = SIZE_MAX;
  for (const std::filesystem::path& part : std::filesystem::path(line.empty() ? "." : line.replace(0, 3, "."))) {
    size_t quota = 0, period = 0;
    if (std::ifstream((folder /= part) / "cpu.max") >> quota >> period && period > 0)
      cores = std::min(cores, (quota + period - 1) / period);
  }
  return cores;
}

}  // namespace catena::parallel
