#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"

namespace hwperf {

// CPU numbers, sorted and distinct.
using CpuList = std::vector<int>;

inline constexpr int kMaxCpus = 8192;

// Parses a list such as "0-3,8,16-31:2". Throws Error.
CpuList parse_cpu_list(std::string_view text);

std::string format_cpu_list(const CpuList& cpus);

bool has_cpu(const CpuList& cpus, int cpu);

std::string get_online_cpus_path(const Paths& paths);

// Throws Error if the file cannot be read.
CpuList read_online_cpus(const Paths& paths);

}  // namespace hwperf
