#include "core/verify/free_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/files.h"
#include "core/base/text.h"

namespace hwperf {
namespace {

size_t read_number(const std::string& path, size_t fallback) {
  return parse_number<size_t>(read_value(path).value_or("")).value_or(fallback);
}

}  // namespace

// Reads this process's /proc and /sys, not those of --path.procfs and --path.sysfs.
size_t read_free_memory() {
  const std::string meminfo = read_file("/proc/meminfo").value_or("");
  const std::string_view available = find_field(meminfo, "MemAvailable").value_or("");
  size_t free_bytes = parse_number<size_t>(available.substr(0, available.find(' '))).value_or(0)
                      << 10;
  const std::string cgroups = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(cgroups, '\n')) {
    const bool v1 = line.find(":memory:") != std::string_view::npos;
    if (!v1 && !line.starts_with("0::")) continue;
    for (std::string path(line.substr(line.find(":/") + 1));; path.erase(path.rfind('/'))) {
      const std::string prefix =
          fmt::format("/sys/fs/cgroup{}{}/memory.", v1 ? "/memory" : "", path);
      const size_t limit = read_number(prefix + (v1 ? "limit_in_bytes" : "max"), SIZE_MAX);
      const size_t used = read_number(prefix + (v1 ? "usage_in_bytes" : "current"), 0);
      free_bytes = std::min(free_bytes, limit - std::min(limit, used));
      if (path.find('/') == std::string::npos) break;
    }
  }
  return free_bytes;
}

}  // namespace hwperf
