#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "core/base/descriptor_limit.h"
#include "core/counters/perf_event.h"
#include "core/events/resolver.h"

namespace hwperf {

// Opens each event of the list on each CPU, CPU by CPU.
inline std::vector<Fd> open_on_every_cpu(const std::string& events, int cgroup_fd = -1) {
  static const Resolver resolver(Machine::detect({}));
  raise_descriptor_limit();
  std::vector<Fd> counters;
  for (const int cpu : read_online_cpus({})) {
    for (const EventGroup& group : resolver.resolve(events)) {
      const perf_event_attr attr = make_attr(group[0].encodings.at(0));
      counters.push_back(PerfSystem::kernel().open(attr, {.cpu = cpu, .cgroup_fd = cgroup_fd}, -1));
      if (!counters.back()) throw Error("cannot open {}: {}", group[0].spec, format_errno(errno));
    }
  }
  return counters;
}

inline void hold_until_input_ends() {
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
}

}  // namespace hwperf
