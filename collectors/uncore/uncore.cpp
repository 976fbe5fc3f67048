#include <algorithm>

#include "collectors/collector.h"
#include "collectors/common_options.h"
#include "collectors/event_metrics.h"
#include "collectors/split_group.h"
#include "collectors/uncore/uncore_plan.h"

namespace hwperf {
namespace {

// The --collector.uncore flag, which Catalog generates.
constexpr Option kUncoreSwitch{"collector.uncore", Option::kSwitch};

// Strips the "uncore_" prefix, which the family's scope already has.
EventFamily make_uncore_family(Event event) {
  if (event.name.starts_with("uncore_")) event.name.erase(0, 7);
  return {event, "uncore", "by PMU and socket"};
}

class UncoreCollector final : public Collector {
 public:
  UncoreCollector(Context& context, UncorePlan plan)
      : plan_(std::move(plan)), privileges_(Privileges::detect(context.paths())) {
    for (const UncoreDomain& domain : plan_.domains) {
      counters_.emplace_back(domain.cpu, domain.plan, context.perf_system());
    }
    CounterStore& store = *context.store();
    for (const auto& [event, all_series] : plan_.events) {
      const std::string key = "uncore/" + event.get_store_key();
      ExportedEvent& exported = exported_.emplace_back(
          ExportedEvent{make_uncore_family(event), EventStatus(event),
                        store.get_counter(key + "/enabled"), store.get_counter(key + "/running")});
      for (const UncoreSeries& series : all_series) {
        exported.counts.push_back(
            store.get_counter(fmt::format("{}/{}/{}", key, series.pmu, series.socket)));
      }
    }
    read_domains();
  }

  // Sets the baselines.
  void activate() override {
    Metrics discarded;
    collect(Clock::now(), discarded);
  }

  void collect(Time, Metrics& out) override {
    read_domains();
    for (size_t i = 0; i < exported_.size(); ++i) {
      auto& [family, status, enabled_ns, running_ns, counts] = exported_[i];
      Metrics::Family values = family.declare(out);
      CounterValue total;
      auto next_count = counts.begin();
      for (const UncoreSeries& series : plan_.events[i].series) {
        CounterValue sum;
        bool is_valid = true;
        for (const auto [domain, counter] : series.parts) {
          const CounterState& state = counters_[domain].states()[counter];
          sum += state.total;
          is_valid &= state.is_valid();
        }
        total += sum;
        const double count = next_count++->update(sum.count);
        if (is_valid) {
          values.add({{"pmu", series.pmu}, {"socket", series.socket}}, family.to_base_unit(count));
        }
      }
      status.write(out, find_unavailable_reason(plan_.events[i]));
      status.write_times(out, enabled_ns.update(total.enabled_ns),
                         running_ns.update(total.running_ns));
    }
  }

  std::vector<Diagnostic> diagnose() override {
    read_domains();
    std::vector<Diagnostic> diagnostics;
    for (size_t i = 0; i < exported_.size(); ++i) {
      diagnostics.push_back(
          exported_[i].status.get_diagnostic(find_unavailable_reason(plan_.events[i])));
    }
    for (size_t i = 0; i < plan_.selection.groups.size(); ++i) {
      const auto is_split = [i](const CpuCounters& domain) { return domain.is_split(i); };
      diagnose_split_group(plan_.selection, i, std::ranges::any_of(counters_, is_split),
                           diagnostics);
    }
    if (!plan_.excluded_cpus.empty()) {
      const std::string cpus = format_cpu_list(plan_.excluded_cpus);
      diagnostics.push_back(
          {Diagnostic::kMissing, "sockets",
           fmt::format("the sockets whose uncore is read on CPUs {} are omitted", cpus),
           fmt::format("add {} to --cpus", cpus)});
    }
    return diagnostics;
  }

 private:
  struct ExportedEvent {
    EventFamily family;
    EventStatus status;
    StoredCounter enabled_ns;
    StoredCounter running_ns;
    std::vector<StoredCounter> counts;  // By series.
  };

  // When a domain's CPU goes offline the kernel migrates its events, so they stay open.
  void read_domains() {
    for (CpuCounters& domain : counters_) {
      domain.read();
      domain.open_missing(Clock::now());
    }
  }

  std::optional<UnavailableReason> find_unavailable_reason(
      const UncorePlan::PlannedEvent& planned) const {
    for (const UncoreSeries& series : planned.series) {
      for (const auto [domain, counter] : series.parts) {
        const CpuCounters& counters = counters_[domain];
        auto unavailable_reason = explain_counter_state(counters.states()[counter], planned.event,
                                                        counters.cpu(), privileges_);
        if (unavailable_reason) return unavailable_reason;
      }
    }
    return planned.event.unavailable_reason;
  }

  const UncorePlan plan_;
  const Privileges privileges_;
  std::vector<CpuCounters> counters_;    // By domain index.
  std::vector<ExportedEvent> exported_;  // By index in plan_.events.
};

bool has_uncore_events(const Context& context) {
  for (const EventGroup& group : context.get_selected_events()) {
    for (const Event& event : group) {
      if (event.kind == EventKind::kUncore) return true;
    }
  }
  return false;
}

std::unique_ptr<Collector> create_uncore(Context& context) {
  std::vector<EventGroup> groups = context.get_selected_events();
  if (context.settings().is_on(kUncoreSwitch)) {
    const std::vector<EventGroup> portable = context.resolver().resolve("uncore");
    groups.insert(groups.begin(), portable.begin(), portable.end());
  }
  return std::make_unique<UncoreCollector>(
      context, plan_uncore(groups, context.paths(), options::get_cpus(context.settings())));
}

}  // namespace

CollectorSpec describe_uncore_collector() {
  return {.name = "uncore",
          .summary = "DRAM traffic, shared-cache misses and energy for each socket",
          .is_needed = has_uncore_events,
          .create = create_uncore};
}

}  // namespace hwperf
