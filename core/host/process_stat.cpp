#include "core/host/process_stat.h"

#include <fmt/core.h>

#include "core/base/files.h"
#include "core/base/text.h"

namespace hwperf {

std::optional<ProcessStat> parse_process_stat(std::string_view text) {
  // Indexes of the fields after comm, which may contain spaces and parentheses.
  enum Column : size_t { kState = 0, kParent = 1, kFlags = 6, kStartTime = 19 };
  constexpr uint64_t kKernelThreadFlag = 0x200000;

  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  const auto columns = split(text.substr(close + 1), ' ');
  if (columns.size() <= kStartTime) return std::nullopt;
  const auto start = parse_number<uint64_t>(columns[kStartTime]);
  if (!start) return std::nullopt;
  const uint64_t flags = parse_number<uint64_t>(columns[kFlags]).value_or(0);
  return ProcessStat{.comm = std::string(text.substr(open + 1, close - open - 1)),
                     .parent = parse_number<int>(columns[kParent]).value_or(0),
                     .start_ticks = *start,
                     .kernel_thread = (flags & kKernelThreadFlag) != 0,
                     .is_leader_zombie = columns[kState] == "Z"};
}

std::optional<ProcessStat> read_process_stat(const std::string& procfs, int pid) {
  return parse_process_stat(read_file(fmt::format("{}/{}/stat", procfs, pid)).value_or(""));
}

std::optional<int> read_last_pid(const std::string& procfs) {
  const std::string load = read_value(procfs + "/loadavg").value_or("");
  return parse_number<int>(load.substr(load.rfind(' ') + 1));
}

}  // namespace hwperf
