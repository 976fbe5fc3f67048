#include "exporter/node_exporter_flags.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace hwperf {
namespace {

constexpr std::string_view kNodeExporterCollectors =
    "arp bcache bonding btrfs buddyinfo cgroups conntrack cpu cpu_vulnerabilities cpufreq "
    "diskstats dmi drbd drm edac entropy ethtool fibrechannel filefd filesystem hwmon infiniband "
    "interrupts ipvs ksmd lnstat loadavg logind mdadm meminfo meminfo_numa mountstats netclass "
    "netdev netstat network_route nfs nfsd ntp nvme os pcidevice perf powersupply powersupplyclass "
    "pressure processes qdisc rapl runit schedstat selinux slabinfo sockstat softirqs softnet stat "
    "supervisord swap sysctl systemd tapestats tcpstat textfile thermal_zone time timex udp_queues "
    "uname vmstat watchdog wifi xfrm xfs zfs zoneinfo";

// The first matching prefix applies.
constexpr std::pair<std::string_view, std::string_view> kReplacementsByPrefix[] = {
    {"--collector.perf.cpus", "--cpus"},
    {"--collector.perf.", "--event"},
    {"--collector.perf", "--collector.pmu"},
    {"--collector.processes", "--process"},
    {"--web.config", "--web.config.file"}};

}  // namespace

bool is_node_exporter_flag(std::string_view flag) {
  if (flag == "--path.udev.data" || flag == "--runtime.gomaxprocs" || flag == "--web.config") {
    return true;
  }
  const auto parts = split(flag, '.');
  return parts.size() > 1 && (parts[0] == "--collector" || parts[0] == "--no-collector") &&
         std::ranges::count(split(kNodeExporterCollectors, ' '), parts[1]) > 0;
}

Error make_node_exporter_error(const std::vector<std::string>& flags) {
  std::vector<std::string> descriptions;
  for (const std::string& flag : flags) {
    const auto* entry = std::ranges::find_if(
        kReplacementsByPrefix, [&](const auto& each) { return flag.starts_with(each.first); });
    descriptions.push_back(entry == std::end(kReplacementsByPrefix)
                               ? flag
                               : fmt::format("{} (use {})", flag, entry->second));
  }
  return Error("remove the flags of node_exporter that do not apply to this exporter: {}",
               fmt::join(descriptions, ", "));
}

}  // namespace hwperf
