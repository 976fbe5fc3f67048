#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collectors/context.h"
#include "core/counters/open_failure.h"
#include "core/counters/pmu_probe.h"
#include "core/diagnostics/diagnostic.h"
#include "exporter/commands/command.h"

// The parts of `doctor` that belong to no collector.
namespace hwperf {

inline constexpr std::string_view kWebConfigTitle = "web config";

struct DoctorSection {
  std::string title;
  std::vector<Diagnostic> diagnostics;
};

// What the enabled collectors do that takes a capability.
struct PrivilegeNeeds {
  bool counts_cpus = false;
  bool loads_bpf = false;
  bool reads_processes = false;
};

// The CPU model, the kernel, each core PMU's free counters, and the NMI watchdog.
std::vector<Diagnostic> describe_machine(PmuProbe& probe);

// A capability that `needs` requires and `privileges` lacks is Diagnostic::kMissing.
std::vector<Diagnostic> describe_privileges(const Privileges& privileges,
                                            const PrivilegeNeeds& needs);

// The names of those capabilities.
std::vector<std::string_view> list_missing_capability_names(const Privileges& privileges,
                                                            const PrivilegeNeeds& needs);

// The frequency and overhead of region::CycleTimer.
std::vector<Diagnostic> describe_timer();

// Whether the selected events fit the PMU, and whether each named set would fit with them.
// Call this after Context::start().
std::vector<Diagnostic> describe_multiplexing(Context& context, PmuProbe& probe);

// One line on which features work and which are missing. `events` are those of the node's counters.
std::string format_doctor_summary(const std::vector<DoctorSection>& sections,
                                  const std::vector<Event>& events, bool can_count_own_process,
                                  const std::vector<std::string_view>& missing_capabilities = {});

// `doctor --verify`. Returns exit status 1 if a check fails or no hardware event is checked.
int run_verify(const Invocation& invocation);

}  // namespace hwperf
