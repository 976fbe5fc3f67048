#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hwperf {

struct ProcessStat {
  std::string comm;
  int parent = 0;
  uint64_t start_ticks = 0;
  bool kernel_thread = false;
  bool is_leader_zombie = false;
};

// Parses /proc/PID/stat. Safe for arbitrary input.
std::optional<ProcessStat> parse_process_stat(std::string_view text);
std::optional<ProcessStat> read_process_stat(const std::string& procfs, int pid);

// The most recently allocated PID, from /proc/loadavg.
std::optional<int> read_last_pid(const std::string& procfs);

}  // namespace hwperf
