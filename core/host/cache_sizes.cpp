#include "core/host/cache_sizes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.h"

namespace hwperf {

CacheSizes CacheSizes::read_for_cpu(const Paths& paths, int cpu) {
  CacheSizes sizes;
  const std::string caches = fmt::format("{}/devices/system/cpu/cpu{}/cache", paths.sysfs, cpu);
  for (const std::string& index : list_directory(caches)) {
    const auto read_attribute = [&](const char* name) {
      return read_value(fmt::format("{}/{}/{}", caches, index, name)).value_or("");
    };
    if (read_attribute("type") == "Instruction") continue;
    const std::string size = read_attribute("size");
    const size_t bytes = parse_number<size_t>(size.substr(0, size.find('K'))).value_or(0) << 10;
    const int level = parse_number<int>(read_attribute("level")).value_or(0);
    if (level == 1) sizes.l1d = bytes;
    if (level == 2) sizes.l2 = bytes;
    if (level >= 3) sizes.llc = std::max(sizes.llc, bytes);
  }
  return sizes;
}

}  // namespace hwperf
