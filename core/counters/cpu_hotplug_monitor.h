#pragma once

#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <optional>

#include "core/host/cpu_list.h"

namespace hwperf {

// Polls sysfs for CPU hotplug. After construction it needs no new descriptor, and unlike a read of
// a perf event it interrupts no CPU. Thread-safe.
class CpuHotplugMonitor {
 public:
  // By online CPU: a number that changes whenever the CPU has been offline, which ends its events.
  using Generations = std::map<int, uint64_t>;

  // Throws Error if sysfs does not list the online CPUs.
  explicit CpuHotplugMonitor(const Paths& paths)
      : sysfs_(paths.sysfs),
        initial_cpus_(read_online_cpus(paths)),
        online_file_(open_for_reading(get_online_cpus_path(paths))) {}

  const CpuList& initial_cpus() const { return initial_cpus_; }

  // Returns nullopt if the read fails.
  std::optional<CpuList> poll_online_cpus() const {
    const std::optional<std::string> text = reread_value(online_file_);
    return text ? std::optional(parse_cpu_list(*text)) : std::nullopt;
  }

  Generations read_generations(const CpuList& online_cpus) const {
    Generations generations;
    for (const int cpu : online_cpus) {
      // The kernel removes this directory with the CPU, and recreates it with a new inode.
      const std::string directory =
          fmt::format("{}/devices/system/cpu/cpu{}/topology", sysfs_, cpu);
      struct stat status {};
      generations[cpu] = ::stat(directory.c_str(), &status) == 0 ? status.st_ino : 0;
    }
    return generations;
  }

 private:
  std::string sysfs_;
  CpuList initial_cpus_;
  Fd online_file_;
};

}  // namespace hwperf
