#pragma once

#include <hwperf/region.h>
#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace hwperf::region {

// Exports the totals of every region of the program. It is header-only, so it uses the
// application's prometheus-cpp and the library does not depend on it.
class Collectable : public prometheus::Collectable {
 public:
  std::vector<prometheus::MetricFamily> Collect() const override {
    Families families;
    for (const Region& region : Region::all()) add_region(families, region);
    std::vector<prometheus::MetricFamily> list;
    list.reserve(families.size());
    for (auto& [name, family] : families) list.push_back(std::move(family));
    return list;
  }

 private:
  using Families = std::map<std::string, prometheus::MetricFamily>;
  using Label = prometheus::ClientMetric::Label;

  static void add_region(Families& families, const Region& region) {
    const Measurement total = region.total();
    const Label name{"region", std::string(region.name())};
    add(families, "calls_total", "Stops and laps of the region.", {name},
        static_cast<double>(total.calls()));
    add(families, "elapsed_seconds_total", "Time in the region, summed over threads.", {name},
        total.seconds());
    for (const Count& count : total.counts()) {
      const Label event{"event", std::string(count.event)};
      const Label reason{"reason", count.value ? "ok" : std::string(count.reason)};
      add(families, "event_available", "1 if the event is counted; else 0, with the reason.",
          {name, event, reason}, count.value ? 1 : 0);
      if (!count.value) continue;
      add(families, event.value + "_total", "The event " + event.value + ", by region.", {name},
          *count.value);
      add(families, "event_counted_calls_total",
          "Calls, each weighted by the share of it in which the event had a counter.",
          {name, event}, count.counted_share * static_cast<double>(total.calls()));
    }
  }

  static void add(Families& families, const std::string& suffix, const std::string& help,
                  std::vector<Label> labels, double value) {
    prometheus::MetricFamily& family = families[suffix];
    family.name = "hwperf_region_" + suffix;
    family.help = help;
    family.type = suffix == "event_available" ? prometheus::MetricType::Gauge
                                              : prometheus::MetricType::Counter;
    prometheus::ClientMetric& series = family.metric.emplace_back();
    series.label = std::move(labels);
    series.counter.value = series.gauge.value = value;
  }
};

}  // namespace hwperf::region
