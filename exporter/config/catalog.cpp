#include "exporter/config/catalog.h"

#include <algorithm>

#include "collectors/common_options.h"
#include "exporter/config/scrape_options.h"
#include "exporter/config/server_options.h"

namespace hwperf {
namespace {

void reject_uncounted_events(Context& context) {
  if (!options::has_explicit_events(context.settings())) return;
  const std::vector<Event>& counted = context.counters().plan().events;
  for (const EventGroup& group : context.get_selected_events()) {
    for (const Event& event : group) {
      if (event.kind != EventKind::kUncore &&
          std::ranges::count(counted, event.name, &Event::name) == 0) {
        throw Error("no enabled collector counts the event {}; add --collector.pmu", event.name);
      }
    }
  }
}

}  // namespace

const Catalog& Catalog::instance() {
  static const Catalog catalog;
  return catalog;
}

Catalog::Catalog() {
  using namespace options;
  // In the order of --help, within each of its groups.
  options_ = {&kEvent, &kCpus, &kGroupBy, &kPerfEventsConfig, &kPmuEvents};
  options_.insert(options_.end(),
                  {&kWorkloadDepth, &kWorkloadMatch, &kWorkloadInclude, &kWorkloadExclude,
                   &kWorkloadLimit, &kWorkloadRetention, &kBudget});
  options_.insert(options_.end(),
                  {&kListenAddress, &kSystemdSocket, &kTelemetryPath, &kWebConfigFile,
                   &kMaxRequests, &kDisableExporterMetrics, &kMinInterval});
  options_.insert(options_.end(), {&kRootfs, &kProcfs, &kSysfs, &kCgroupfs, &kContainerLogs,
                                   &kDockerRoot, &kPodmanRoot});
  options_.insert(options_.end(), {&kConfigFile, &kLogLevel, &kLogFormat, &kDisableDefaults});
  for (const CollectorSpec& collector : collectors_) {
    const std::string& name =
        switch_names_.emplace_back("collector." + std::string(collector.name));
    switches_.push_back({.name = name,
                         .kind = Option::kSwitch,
                         .default_value = collector.on_by_default ? "on" : "",
                         .help = collector.summary});
    options_.push_back(&switches_.back());
    for (const Option* option : collector.options) {
      if (std::ranges::count(options_, option) == 0) options_.push_back(option);
    }
  }
}

bool Catalog::is_enabled(size_t collector_index, const Settings& settings) const {
  const CollectorSpec& spec = collectors_[collector_index];
  if (settings.is_set(switches_[collector_index]))
    return settings.is_on(switches_[collector_index]);
  if (spec.turned_on_by != nullptr && settings.is_set(*spec.turned_on_by)) return true;
  return spec.on_by_default && !settings.is_on(options::kDisableDefaults);
}

RunningCollectors Catalog::start_collectors(const Settings& settings, PerfSystem& system,
                                            std::shared_ptr<CounterStore> store) const {
  RunningCollectors running{std::make_shared<Context>(settings, system, std::move(store))};
  for (size_t i = 0; i < collectors_.size(); ++i) {
    const bool is_required =
        collectors_[i].is_needed != nullptr && collectors_[i].is_needed(*running.context);
    if (is_required && settings.is_set(switches_[i]) && !is_enabled(i, settings)) {
      throw Error("the {} collector is turned off, but some selected events require it",
                  collectors_[i].name);
    }
    if (is_enabled(i, settings) || is_required) {
      running.entries.push_back(
          {std::string(collectors_[i].name), collectors_[i].create(*running.context)});
    }
  }
  reject_uncounted_events(*running.context);
  running.context->start();
  return running;
}

}  // namespace hwperf
