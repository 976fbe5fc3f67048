#include "core/host/cpu_list.h"

#include <algorithm>
#include <bitset>

#include "core/base/error.h"
#include "core/base/text.h"

namespace hwperf {

CpuList parse_cpu_list(std::string_view text) {
  std::bitset<kMaxCpus> selected;
  int max_cpu = -1;
  for (const std::string_view piece : split(text, ',')) {
    const auto parse_cpu = [&](std::string_view digits) {
      const auto value = parse_number<int>(trim(digits));
      if (!value || *value < 0 || *value >= kMaxCpus) {
        throw Error("'{}' is not a CPU or a range of CPUs from 0 to {}, such as 0-7", piece,
                    kMaxCpus - 1);
      }
      return *value;
    };
    const size_t colon = piece.find(':');
    const std::string_view range = piece.substr(0, colon);
    const size_t dash = range.find('-');
    const int first = parse_cpu(range.substr(0, dash));
    const int last = dash == std::string_view::npos ? first : parse_cpu(range.substr(dash + 1));
    const int stride = colon == std::string_view::npos ? 1 : parse_cpu(piece.substr(colon + 1));
    if (last < first || stride == 0) throw Error("the CPU range '{}' is empty", piece);
    for (int cpu = first; cpu <= last; cpu += stride) selected.set(cpu);
    max_cpu = std::max(max_cpu, last);
  }
  CpuList cpus;
  for (int cpu = 0; cpu <= max_cpu; ++cpu) {
    if (selected[cpu]) cpus.push_back(cpu);
  }
  return cpus;
}

std::string format_cpu_list(const CpuList& cpus) {
  std::string text;
  for (size_t first = 0; first < cpus.size();) {
    size_t last = first;
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    if (!text.empty()) text += ',';
    text += std::to_string(cpus[first]);
    if (last > first) text += fmt::format("-{}", cpus[last]);
    first = last + 1;
  }
  return text;
}

bool has_cpu(const CpuList& cpus, int cpu) {
  return std::binary_search(cpus.begin(), cpus.end(), cpu);
}

std::string get_online_cpus_path(const Paths& paths) {
  return paths.sysfs + "/devices/system/cpu/online";
}

CpuList read_online_cpus(const Paths& paths) {
  const std::string file = get_online_cpus_path(paths);
  const auto text = read_value(file);
  if (!text) throw Error("cannot read {}: {}; check --path.sysfs", file, format_errno(errno));
  return parse_cpu_list(*text);
}

}  // namespace hwperf
