#pragma once

#include "core/config/option.h"

// The options for the content of a scrape that belong to no collector.
namespace hwperf::options {

inline constexpr Option kDisableExporterMetrics{
    .name = "web.disable-exporter-metrics",
    .kind = Option::kSwitch,
    .help = "Omit process_*, the metrics of the exporter's own process"};

}  // namespace hwperf::options
