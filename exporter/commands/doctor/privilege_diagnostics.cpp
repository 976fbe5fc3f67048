#include <fmt/format.h>

#include "exporter/commands/doctor/doctor.h"

namespace hwperf {
namespace {

struct CapabilityNeed {
  std::string_view name;
  std::string_view purpose;
};

std::vector<CapabilityNeed> list_missing_capabilities(const Privileges& privileges,
                                                      const PrivilegeNeeds& needs) {
  // Capabilities in a user namespace do not apply to the host.
  if (privileges.is_in_user_namespace) {
    return list_missing_capabilities({.paranoid = privileges.paranoid}, needs);
  }
  std::vector<CapabilityNeed> missing;
  const int paranoid = privileges.paranoid.value_or(2);
  if (!privileges.sys_admin) {
    if (needs.counts_cpus && paranoid >= 3 && privileges.has_paranoid_patch) {
      missing.push_back({"CAP_SYS_ADMIN", "counting at this kernel's perf_event_paranoid"});
    } else if (!privileges.perfmon && needs.counts_cpus && paranoid > 0) {
      missing.push_back({"CAP_PERFMON", "counting per CPU"});
    } else if (!privileges.perfmon && needs.loads_bpf) {
      missing.push_back({"CAP_PERFMON", "attribution"});
    }
    if (!privileges.bpf && needs.loads_bpf) missing.push_back({"CAP_BPF", "attribution"});
  }
  if (needs.reads_processes && !privileges.sys_ptrace) {
    missing.push_back({"CAP_SYS_PTRACE", "other users' processes"});
  }
  if (needs.reads_processes && !privileges.dac_read_search && !privileges.root) {
    missing.push_back({"CAP_DAC_READ_SEARCH", "other users' files"});
  }
  return missing;
}

Diagnostic describe_capabilities(const Privileges& privileges, const PrivilegeNeeds& needs) {
  std::vector<std::string_view> held_names;
  for (const auto& [name, is_held] : {std::pair("CAP_PERFMON", privileges.perfmon),
                                      {"CAP_BPF", privileges.bpf},
                                      {"CAP_SYS_ADMIN", privileges.sys_admin},
                                      {"CAP_SYS_PTRACE", privileges.sys_ptrace},
                                      {"CAP_DAC_READ_SEARCH", privileges.dac_read_search}}) {
    if (is_held) held_names.emplace_back(name);
  }
  const std::string held =
      held_names.empty() ? "none" : fmt::format("{}", fmt::join(held_names, ", "));
  const std::vector<std::string_view> names = list_missing_capability_names(privileges, needs);
  if (privileges.is_in_user_namespace) {
    if (names.empty()) {
      return {Diagnostic::kOk, "capabilities", "none on the host, and none is needed"};
    }
    return {Diagnostic::kMissing, "capabilities",
            "none on the host, because the process is in a user namespace",
            "run in the host's user namespace, not in a rootless container"};
  }
  std::vector<std::string> descriptions;
  for (const auto& [name, purpose] : list_missing_capabilities(privileges, needs)) {
    descriptions.push_back(fmt::format("{} for {}", name, purpose));
  }
  if (names.empty()) return {Diagnostic::kOk, "capabilities", held};
  return {Diagnostic::kMissing, "capabilities",
          fmt::format("lacks {}; has {}", fmt::join(descriptions, ", "), held),
          fmt::format("{}grant {} (systemd: AmbientCapabilities; Docker: --cap-add; Kubernetes: "
                      "securityContext.capabilities)",
                      privileges.root ? "" : "use sudo, or ", fmt::join(names, ", "))};
}

}  // namespace

std::vector<std::string_view> list_missing_capability_names(const Privileges& privileges,
                                                            const PrivilegeNeeds& needs) {
  std::vector<std::string_view> names;
  for (const CapabilityNeed& need : list_missing_capabilities(privileges, needs)) {
    names.push_back(need.name);
  }
  return names;
}

std::vector<Diagnostic> describe_privileges(const Privileges& privileges,
                                            const PrivilegeNeeds& needs) {
  return {{Diagnostic::kOk, "perf_event_paranoid",
           privileges.paranoid ? std::to_string(*privileges.paranoid) : "unknown"},
          describe_capabilities(privileges, needs),
          {Diagnostic::kOk, "seccomp", privileges.seccomp ? "a filter is active" : "no filter"}};
}

}  // namespace hwperf
