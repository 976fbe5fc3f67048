#pragma once

#include <algorithm>

#include "collectors/common_options.h"
#include "core/config/settings.h"

namespace hwperf::accelerator {

inline constexpr Option kCndevLibrary{"accelerator.cndev-library", Option::kText, "PATH", "",
                                      "Cambricon's libcndev.so; searched for if not given"};
inline constexpr Option kNvmlLibrary{"accelerator.nvml-library", Option::kText, "PATH", "",
                                     "NVIDIA's libnvidia-ml.so.1; searched for if not given"};
inline constexpr Option kReleaseFile{
    .name = "accelerator.release-file",
    .placeholder = "PATH",
    .default_value = "/run/hwperf_exporter/release",
    .help = "While this file exists, no accelerator is opened or read",
    .empty_disables = true,
    .default_root = &options::kRootfs};
inline constexpr Option kKernelLog{
    .name = "accelerator.kernel-log",
    .placeholder = "PATH",
    .default_value = "/dev/kmsg",
    .help = "The kernel's log, a second source of NVIDIA's Xid errors",
    .empty_disables = true,
    .default_root = &options::kRootfs};
// Vendors' averages need 100 ms between reads, and NVIDIA's sample buffer holds 10 s.
inline constexpr Option kInterval{"accelerator.interval",
                                  Option::kDuration,
                                  "TIME",
                                  "1s",
                                  "Time between two readings of an accelerator",
                                  0.2,
                                  3};
inline constexpr Option kTimeout{
    "accelerator.timeout",
    Option::kDuration,
    "TIME",
    "10s",
    "An accelerator with no reading for this long is down; at least 5 x --accelerator.interval. A "
    "worker with no device up is restarted after 2 x this time, or 6 x at startup",
    1,
    600};
// A new counter series is served at 0 first, so it must last for two scrapes.
inline constexpr Option kRetention{
    "accelerator.retention",
    Option::kDuration,
    "TIME",
    "5m",
    "How long a process keeps its counters after closing a device; at most --workload.retention",
    0,
    3600};
inline constexpr Option kMaxProcesses{"accelerator.max-processes",
                                      Option::kInteger,
                                      "N",
                                      "128",
                                      "The maximum number of process series per device",
                                      0,
                                      16384};

struct Timing {
  Duration interval = std::chrono::seconds(1);
  Duration timeout = std::chrono::seconds(10);

  // The mean time between two readings of a device that defers as many as it may.
  Duration get_deferred_interval() const {
    return std::min({4 * interval, Duration(std::chrono::seconds(4)), 2 * timeout / 5});
  }

  static Timing from_settings(const Settings& settings) {
    const Duration interval = settings.get_duration(kInterval);
    // An idle device is read every two intervals, and must not time out.
    return {interval, std::max(settings.get_duration(kTimeout), 5 * interval)};
  }
};

}  // namespace hwperf::accelerator
