#include <fmt/format.h>
#include <hwperf/cycle_timer.h>

#include "exporter/commands/doctor/doctor.h"

namespace hwperf {
namespace {

Diagnostic describe_counters(PmuProbe& probe, const CorePmu& pmu) {
  const std::string cpus = pmu.cpus.empty() ? "each CPU" : "CPUs " + format_cpu_list(pmu.cpus);
  const std::optional<int> count = probe.count_free_counters(pmu);
  if (!count) {
    return {Diagnostic::kNote, "PMU " + pmu.name,
            fmt::format("the counters on {} cannot be probed by this process", cpus)};
  }
  return {Diagnostic::kOk, "PMU " + pmu.name,
          fmt::format("{} general counters on {} are free of pinned events", *count, cpus)};
}

Diagnostic describe_watchdog(const Paths& paths) {
  if (read_value(paths.procfs + "/sys/kernel/nmi_watchdog") != "1") {
    return {Diagnostic::kOk, "NMI watchdog", "off, so it holds no counter"};
  }
  return {Diagnostic::kNote, "NMI watchdog", "on, so it holds one counter on each CPU",
          "only if events lack a counter or multiplex: sysctl kernel.nmi_watchdog=0 frees it"};
}

}  // namespace

std::vector<Diagnostic> describe_machine(PmuProbe& probe) {
  const Machine& machine = probe.machine();
  const Paths& paths = machine.paths;
  std::vector<Diagnostic> diagnostics = {
      {Diagnostic::kOk, "CPU",
       fmt::format("{}{}; online: {}", machine.cpu_name, machine.is_virtual ? ", virtual" : "",
                   format_cpu_list(read_online_cpus(paths)))},
      {Diagnostic::kOk, "kernel",
       read_value(paths.procfs + "/sys/kernel/osrelease").value_or("unknown")}};
  if (machine.core_pmus.empty()) {
    diagnostics.push_back(Diagnostic::make_missing("PMU", machine.explain_missing_pmu()));
    return diagnostics;
  }
  for (const CorePmu& pmu : machine.core_pmus) {
    diagnostics.push_back(describe_counters(probe, pmu));
    if ((pmu.model.uarch & uarch::kNotInTables) != 0) {
      diagnostics.push_back(
          {Diagnostic::kNote, "model",
           "not in the event tables, so few portable events have an encoding",
           "use raw codes or libpfm4's names, or add the model (docs/events.md)"});
    }
  }
  diagnostics.push_back(describe_watchdog(paths));
  return diagnostics;
}

std::vector<Diagnostic> describe_timer() {
  using region::CycleTimer;
  const uint64_t overhead = CycleTimer::overhead();
  return {{Diagnostic::kOk, "timer rate",
           fmt::format("{:.3f} MHz", CycleTimer::ticks_per_second() / 1e6)},
          {Diagnostic::kOk, "timer overhead",
           fmt::format("{} ticks ({:.1f} ns), subtracted from each measurement", overhead,
                       CycleTimer::seconds(overhead) * 1e9)}};
}

}  // namespace hwperf
