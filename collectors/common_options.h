#pragma once

#include <cerrno>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/regex.h"
#include "core/base/text.h"
#include "core/config/settings.h"
#include "core/counters/cpu_grouping.h"
#include "core/events/spec.h"
#include "core/host/cpu_list.h"

// Options that more than one collector or command reads.
namespace hwperf::options {

inline void check_mount_point(std::string_view path) {
  if (!open_for_reading(std::string(path)) && errno != ENOENT) {
    throw Error("cannot read '{}': {}", path, format_errno(errno));
  }
  if (list_directory(std::string(path)).empty()) throw Error("nothing is mounted at '{}'", path);
}

inline constexpr Option kRootfs{.name = "path.rootfs",
                                .placeholder = "PATH",
                                .default_value = "/",
                                .help =
                                    "Where the host's root is mounted; the other default paths are "
                                    "under it, except those of procfs and sysfs",
                                .check = check_mount_point};
inline constexpr Option kProcfs{.name = "path.procfs",
                                .placeholder = "PATH",
                                .default_value = "/proc",
                                .help = "Where the host's procfs is mounted",
                                .check = check_mount_point};
inline constexpr Option kSysfs{"path.sysfs", Option::kText, "PATH", "/sys",
                               "Where the host's sysfs is mounted"};
inline constexpr Option kCgroupfs{.name = "path.cgroupfs",
                                  .placeholder = "PATH",
                                  .default_value = "/sys/fs/cgroup",
                                  .help = "Where the host's cgroup tree is mounted",
                                  .default_root = &kRootfs};
inline constexpr Option kContainerLogs{
    .name = "path.container-logs",
    .placeholder = "PATH",
    .default_value = "/var/log/containers",
    .help = "kubelet's directory of log links, which names the pods",
    .empty_disables = true,
    .default_root = &kRootfs};
inline constexpr Option kPmuEvents{"path.pmu-events", Option::kText, "PATH", "",
                                   "Linux's tools/perf/pmu-events, for perf's event names"};

inline constexpr Option kDockerRoot{.name = "path.docker-root",
                                    .placeholder = "PATH",
                                    .default_value = "/var/lib/docker",
                                    .help = "Docker's data-root, which names its containers",
                                    .empty_disables = true,
                                    .default_root = &kRootfs};
inline constexpr Option kPodmanRoot{.name = "path.podman-root",
                                    .kind = Option::kList,
                                    .placeholder = "PATH",
                                    .default_value = "/var/lib/containers/storage",
                                    .help = "Podman's graphroot, which names its containers",
                                    .empty_disables = true,
                                    .default_root = &kRootfs};

inline void check_cpus(std::string_view value) {
  if (parse_cpu_list(value).empty()) throw Error("the list names no CPU");
}

inline constexpr Option kCpus{.name = "cpus",
                              .placeholder = "LIST",
                              .help = "CPUs to count on, such as 0-7,16; all if not given",
                              .check = check_cpus};
inline constexpr Option kGroupBy{
    .name = "pmu.group-by",
    .placeholder = "cpu|socket|node",
    .default_value = "cpu",
    .help = "Export hwperf_cpu_* for each CPU, or summed for each socket or the node",
    .check = [](std::string_view text) { parse_group_by(text); }};
inline constexpr Option kEvent{
    .name = "event",
    .kind = Option::kList,
    .placeholder = "[NAME=]SPEC",
    .default_value = "default",
    .help = "An event, {group} or named set to count instead of the defaults",
    .check = [](std::string_view list) { parse_event_list(list); },
    .alias = "-e"};
inline constexpr Option kPerfEventsConfig{
    .name = "perf-events-config",
    .placeholder = "FILE",
    .help = "cAdvisor's JSON file of events, to count instead of the defaults",
    .alias = "--perf_events_config"};
inline constexpr Option kWorkloadDepth{
    "workload.depth",
    Option::kInteger,
    "N",
    "2",
    "Levels at which a plain cgroup is a workload; deeper ones roll up",
    0,
    32};

inline size_t compile_regex(std::string_view pattern) { return Regex(pattern).get_size(); }

inline constexpr Option kWorkloadMatch{
    .name = "workload.match",
    .kind = Option::kList,
    .placeholder = "REGEX",
    .help = "A cgroup whose path matches is a workload; (?P<job_id>...) sets that label",
    .compile_regex = compile_regex};
inline constexpr Option kWorkloadInclude{
    .name = "workload.include",
    .kind = Option::kList,
    .placeholder = "REGEX",
    .help = "Give a series only to these cgroups or namespace/pod/container",
    .compile_regex = compile_regex};
inline constexpr Option kWorkloadExclude{.name = "workload.exclude",
                                         .kind = Option::kList,
                                         .placeholder = "REGEX",
                                         .help = "Count these in cgroup=\"other\"",
                                         .compile_regex = compile_regex};
inline constexpr Option kWorkloadLimit{
    "workload.limit",
    Option::kInteger,
    "N",
    "4096",
    "The maximum number of workload series; the rest are in cgroup=\"other\"",
    1,
    100000};
inline constexpr Option kWorkloadRetention{"workload.retention", Option::kDuration, "DURATION",
                                           "10m", "How long a finished workload keeps its series"};

// Returns a fraction of one CPU; 1 is no limit.
inline double parse_budget(std::string_view text) {
  if (to_lower_case(text) == "off") return 1;
  const auto percent = parse_number<double>(trim(text.substr(0, text.size() - 1)));
  if (!text.ends_with('%') || !percent || !(*percent >= 0.01 && *percent <= 100)) {
    throw Error("'{}' is neither off nor a percentage from 0.01% to 100%", text);
  }
  return *percent / 100;
}

inline constexpr Option kBudget{
    .name = "workload.cost-budget",
    .placeholder = "PERCENT",
    .default_value = "0.5%",
    .help = "Limit on each CPU's time for counter reads, or off; past it slices are sampled",
    .check = [](std::string_view text) { parse_budget(text); }};

inline Paths get_paths(const Settings& settings) {
  return {settings.get_text(kProcfs), settings.get_text(kSysfs), settings.get_text(kCgroupfs),
          settings.get_text(kContainerLogs), settings.get_text(kPmuEvents)};
}

// Empty means all.
inline CpuList get_cpus(const Settings& settings) {
  return parse_cpu_list(settings.get_text(kCpus));
}

}  // namespace hwperf::options
