#include "exporter/commands/stat/request.h"

#include <algorithm>
#include <climits>

#include "collectors/common_options.h"
#include "collectors/library/options.h"
#include "exporter/commands/measurement.h"
#include "exporter/commands/result_output.h"
#include "exporter/config/server_options.h"

namespace hwperf {
namespace {

constexpr Option kAllCpus{.name = "all-cpus",
                          .kind = Option::kSwitch,
                          .help = "Count every task on every CPU",
                          .alias = "-a"};
constexpr Option kCpu{.name = "cpu",
                      .placeholder = "LIST",
                      .help = "Count every task on these CPUs, such as 0-3,8",
                      .check = options::check_cpus,
                      .alias = "-C"};
constexpr Option kNoAggregation{
    .name = "no-aggr", .kind = Option::kSwitch, .help = "Print each CPU's counts", .alias = "-A"};
constexpr Option kCgroup{.name = "cgroup",
                         .kind = Option::kList,
                         .placeholder = "PATH[,PATH]",
                         .help = "Count this cgroup and its descendants, or one for each event",
                         .alias = "-G"};
constexpr Option kForEachCgroup{"for-each-cgroup", Option::kText, "PATH[,PATH]", "",
                                "Count every event in each of these cgroups"};
constexpr Option kTopdown{"topdown", Option::kSwitch, "", "", "The same as --event=topdown"};
constexpr Option kDetailed{.name = "detailed",
                           .kind = Option::kSwitch,
                           .help = "Add perf's cache events; up to three times",
                           .alias = "-d"};
constexpr Option kRepeat{.name = "repeat",
                         .kind = Option::kInteger,
                         .placeholder = "N",
                         .default_value = "1",
                         .help = "Measure N times, for mean and deviation; 0 is until Ctrl-C",
                         .max = 1'000'000,
                         .alias = "-r"};
constexpr Option kInterval{
    "interval", Option::kDuration, "TIME", "", "Print the counts at this interval", 0.001};
constexpr Option kIntervalPrint{.name = "interval-print",
                                .kind = Option::kInteger,
                                .placeholder = "MILLISECONDS",
                                .help = "The same as --interval, in milliseconds",
                                .min = 1,
                                .max = INT_MAX,
                                .alias = "-I"};
constexpr Option kIntervalCount{
    "interval-count", Option::kInteger, "N", "0", "Stop after N intervals; 0 is no limit", 0,
    INT_MAX};
constexpr Option kTimeout{.name = "timeout",
                          .kind = Option::kInteger,
                          .placeholder = "MILLISECONDS",
                          .help = "Stop after this time, and terminate the command",
                          .min = 1,
                          .max = INT_MAX,
                          .alias = "--time"};
constexpr Option kFieldSeparator{.name = "field-separator",
                                 .placeholder = "TEXT",
                                 .help = "Print perf stat's CSV, with this separator",
                                 .alias = "-x"};

void reject_combination(const Settings& settings, const Option& first,
                        std::initializer_list<const Option*> others) {
  for (const Option* other : others) {
    if (settings.is_set(first) && settings.is_set(*other)) {
      throw Error("give either --{} or --{}, not both", first.name, other->name);
    }
  }
}

void read_target(const Invocation& invocation, StatRequest& request) {
  const Settings& settings = invocation.settings;
  reject_combination(settings, options::kPid, {&kCgroup, &kForEachCgroup, &kAllCpus, &kCpu});
  reject_combination(settings, kCgroup, {&kForEachCgroup});
  if (settings.is_set(options::kPid)) {
    request.target = StatRequest::kProcesses;
    request.pids = options::get_pids(settings);
  } else if (settings.is_on(kAllCpus) || settings.is_set(kCpu) || settings.is_set(kCgroup) ||
             settings.is_set(kForEachCgroup) || invocation.arguments.empty()) {
    request.target = StatRequest::kCpus;
  }
  request.cpus =
      settings.is_set(kCpu) ? parse_cpu_list(settings.get_text(kCpu)) : options::get_cpus(settings);
  request.is_per_cpu = settings.is_on(kNoAggregation);
  if (request.target != StatRequest::kCpus && (request.is_per_cpu || !request.cpus.empty())) {
    throw Error("stat counts a task on every CPU; {} works only with --cgroup, -a or -C",
                request.is_per_cpu ? "-A" : "--cpus");
  }
}

void read_cgroups(const Invocation& invocation, StatRequest& request) {
  const Settings& settings = invocation.settings;
  request.counts_each_cgroup = settings.is_set(kForEachCgroup);
  const Option& option = request.counts_each_cgroup ? kForEachCgroup : kCgroup;
  for (const std::string& list : settings.get_list(option)) {
    if (split(list, ',').empty()) throw Error("--{}='{}' names no cgroup", option.name, list);
    // Unlike split(), this keeps empty fields, as in "a,,b".
    for (size_t begin = 0, end = 0; begin <= list.size(); begin = end + 1) {
      end = std::min(list.find(',', begin), list.size());
      request.cgroups.emplace_back(trim(std::string_view(list).substr(begin, end - begin)));
    }
  }
  if (!settings.is_on(kAllCpus)) return;
  bool has_event = false;
  bool has_cgroup_after_event = false;
  for (const Flag& flag : invocation.ordered_flags) {
    if (flag.name == options::kEvent.name) {
      has_event = true;
      if (has_cgroup_after_event) request.system_wide_event_lists.push_back(flag.value);
    } else if (flag.name == kCgroup.name) {
      has_cgroup_after_event = has_event;
      request.system_wide_event_lists.clear();
    }
  }
}

void read_timing(const Invocation& invocation, StatRequest& request) {
  const Settings& settings = invocation.settings;
  reject_combination(settings, kInterval, {&kIntervalPrint});
  reject_combination(settings, kTimeout, {&options::kDuration});
  if (settings.is_set(kInterval)) request.interval = settings.get_duration(kInterval);
  if (settings.is_set(kIntervalPrint)) {
    request.interval = std::chrono::milliseconds(settings.get_integer(kIntervalPrint));
  }
  if (settings.is_set(kTimeout)) {
    request.timeout = std::chrono::milliseconds(settings.get_integer(kTimeout));
  }
  request.interval_count = settings.get_integer(kIntervalCount);
  if (request.interval_count > 0 && !request.interval) throw Error("--interval-count needs -I");
  request.run_count = settings.get_integer(kRepeat);
  if (request.run_count == 1) return;
  if (request.interval) throw Error("give either --repeat or --interval, not both");
  if (invocation.arguments.empty() && !settings.is_set(options::kDuration) && !request.timeout) {
    throw Error("--repeat needs a command or --duration");
  }
}

}  // namespace

std::vector<const Option*> list_stat_options() {
  return {&options::kPid,      &kAllCpus,        &kCpu,
          &kNoAggregation,     &kCgroup,         &kForEachCgroup,
          &kTopdown,           &kDetailed,       &kRepeat,
          &kInterval,          &kIntervalPrint,  &kIntervalCount,
          &options::kDuration, &kTimeout,        &kFieldSeparator,
          &options::kOutput,   &options::kAppend};
}

StatRequest parse_stat_request(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  if (invocation.arguments.empty() && invocation.ordered_flags.empty()) {
    throw Error("stat needs a command, -p PID, -G CGROUP or -a. See --help.");
  }
  if (settings.is_set(options::kSample) && !settings.is_set(options::kConfigFile)) {
    throw Error("stat takes its events from --event; `report` takes --sample");
  }
  StatRequest request;
  read_target(invocation, request);
  read_cgroups(invocation, request);
  read_timing(invocation, request);
  request.adds_topdown = settings.is_on(kTopdown);
  for (const Flag& flag : invocation.ordered_flags) {
    if (flag.name == kDetailed.name && settings.is_on(kDetailed)) ++request.detail_level;
    // Settings trims its values, but a space or a tab is a valid separator.
    if (flag.name == kFieldSeparator.name) {
      request.field_separator = flag.value == "\\t" ? "\t" : flag.value;
    }
  }
  if (request.field_separator && invocation.json) {
    throw Error("give either --field-separator or --json, not both");
  }
  return request;
}

}  // namespace hwperf
