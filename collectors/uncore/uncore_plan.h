#pragma once

#include <string>
#include <vector>

#include "core/counters/cpu_counters.h"

namespace hwperf {

// One box in one domain, such as a memory controller of one socket or one L3 cache.
struct UncoreDomain {
  int cpu = 0;          // From the PMU's cpumask.
  EventSelection plan;  // Its group indexes are those of UncorePlan::selection.
};

// The counters that add up to one series.
struct UncoreSeries {
  struct Part {
    size_t domain;
    size_t counter;  // In that domain's plan.
  };

  std::string pmu;
  std::string socket;
  std::vector<Part> parts;
};

struct UncorePlan {
  struct PlannedEvent {
    Event event;
    std::vector<UncoreSeries> series;
  };

  EventSelection selection;
  std::vector<PlannedEvent> events;
  std::vector<UncoreDomain> domains;
  CpuList excluded_cpus;  // CPUs of a PMU's cpumask that --cpus excludes.
};

// Plans the uncore events of `groups`. An empty `selected_cpus` means every CPU. Throws Error.
UncorePlan plan_uncore(const std::vector<EventGroup>& groups, const Paths& paths,
                       const CpuList& selected_cpus);

}  // namespace hwperf
