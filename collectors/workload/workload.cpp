#include <algorithm>

#include "collectors/attributed_events.h"
#include "collectors/workload/workload_table.h"
#include "collectors/workload_naming.h"
#include "core/attribution/attribution_service.h"

namespace hwperf {
namespace {

// The families of SchedulerCountIndex, in its order.
constexpr std::pair<std::string_view, std::string_view> kSchedulerCounts[] = {
    {"runqueue_wait_seconds", "Time that tasks were runnable and not running"},
    {"runqueue_wait_caused_seconds", "Run-queue wait caused to other workloads' tasks"},
    {"estimated_seconds",
     "CPU time that was not sampled, or in which an event was multiplexed out"}};
static_assert(std::size(kSchedulerCounts) == kFirstEventIndex);

class WorkloadCollector final : public Collector {
 public:
  explicit WorkloadCollector(Context& context)
      : context_(context),
        events_(context, "workload", "by workload"),
        table_(context.store()->get_or_create<WorkloadTable>("workloads")) {
    AttributionConfig& attribution = context.enable_attribution();
    attribution.sink = table_;
    attribution.resolver = context.workload_resolver();
    for (const auto& [name, description] : kSchedulerCounts) {
      if (std::ranges::count(context.counters().plan().events, name, &Event::name) > 0) {
        throw Error("the event name {0} is reserved for hwperf_workload_{0}_total", name);
      }
      const Event event{
          .name = std::string(name), .description = std::string(description), .scale = 1e-9};
      scheduler_families_.emplace_back(event, "workload", "by workload");
    }
  }

  void activate() override {
    WorkloadTable::Config config{context_.workload_resolver(), context_.get_workload_limits()};
    for (const auto& [name, description] : kSchedulerCounts) config.columns.emplace_back(name);
    for (const size_t index : context_.attribution().event_indexes()) {
      config.columns.push_back(context_.counters().plan().events[index].get_store_key());
    }
    table_->configure(std::move(config), context_.attribution().get_live_cgroup_ids(),
                      Clock::now());
  }

  void collect(Time scrape_started, Metrics& out) override {
    context_.workload_resolver()->refresh(Clock::now());
    const auto node = context_.counters().read(scrape_started);
    const auto exported = events_.write_status(*node, *context_.attribution().get_snapshot(), out);
    if (!exported) return;
    table_->publish(Clock::now(), [&](const auto& columns, const WorkloadTable::Table& table) {
      write_table(*exported, columns, table, out);
    });
  }

  std::vector<Diagnostic> diagnose() override {
    std::vector<Diagnostic> diagnostics = events_.diagnose();
    const Paths& paths = context_.paths();
    if (const auto mount = context_.attribution().get_snapshot()->mount) {
      diagnostics.push_back(describe_mount(*mount));
    }
    for (const NameSource& engine : get_engine_sources(context_.settings())) {
      if (open_for_reading(engine.directory) || errno != EACCES) continue;
      diagnostics.push_back({Diagnostic::kMissing, "container names",
                             "cannot read " + engine.directory + ", so its containers have no name",
                             "grant CAP_DAC_READ_SEARCH"});
    }
    if (paths.container_logs.empty()) return diagnostics;
    if (!open_for_reading(paths.container_logs) && errno == EACCES) {
      diagnostics.push_back({Diagnostic::kMissing, "pod names",
                             "cannot read " + paths.container_logs + ", so pods have no name",
                             "grant CAP_DAC_READ_SEARCH"});
    } else if (!path_exists(paths.container_logs + "/.")) {
      diagnostics.push_back(
          {Diagnostic::kNote, "pod names",
           paths.container_logs + " does not exist, so containers are labelled by cgroup path",
           "on a Kubernetes node, mount that directory or set --path.container-logs"});
    } else {
      diagnostics.push_back(
          {Diagnostic::kOk, "pod names",
           fmt::format("{} links in {}", list_directory(paths.container_logs).size(),
                       paths.container_logs)});
    }
    return diagnostics;
  }

 private:
  void write_table(const std::vector<AttributedEvents::ExportedEvent>& events,
                   const std::vector<std::string>& columns, const WorkloadTable::Table& table,
                   Metrics& out) const {
    out.declare_gauge("hwperf_attribution_workloads", "Workloads that have a series of their own.")
        .add(static_cast<double>(table.exported().size()));
    std::vector<std::pair<LabelSet, const WorkloadTotals*>> rows;
    rows.reserve(table.exported().size() + 1);
    for (const auto& [workload, series] : table.exported()) {
      rows.emplace_back(out.add_label_set({}, workload), &series.value);
    }
    rows.emplace_back(out.add_label_set({}, Workload::other()), &table.overflow());
    const auto write_column = [&](size_t column, const EventFamily& family) {
      Metrics::Family series = family.declare(out);
      series.reserve(rows.size());
      for (const auto& [labels, totals] : rows) {
        series.add(labels, family.to_base_unit(totals->get_total(column)));
      }
    };

    for (size_t i = 0; i < kFirstEventIndex; ++i) write_column(i, scheduler_families_[i]);
    auto expired =
        out.declare_counter("hwperf_attribution_expired_total",
                            "What expired workload series had counted, in the event's unit.");
    const WorkloadTotals expired_totals = table.get_removed_sum();
    for (const auto& [index, event, family] : events) {
      // During a reload the table already has the next configuration's columns.
      const size_t column = std::ranges::find(columns, event->get_store_key()) - columns.begin();
      if (column == columns.size()) continue;
      write_column(column, *family);
      expired.add({{"event", event->name}}, family->to_base_unit(expired_totals.get_total(column)));
    }
  }

  static Diagnostic describe_mount(const CgroupMount& mount) {
    // Of all cgroups, only the kernel's root lacks this file.
    if (path_exists(mount.path + "/cgroup.type")) {
      return {Diagnostic::kMissing, "cgroups",
              mount.path + " is only a part of the tree; whatever runs outside it is \"other\"",
              "in a container, mount the host's tree and name it with --path.cgroupfs"};
    }
    return {Diagnostic::kOk, "cgroups",
            fmt::format("{} at {}", mount.hierarchy == 0 ? "v2" : "v1", mount.path)};
  }

  Context& context_;
  AttributedEvents events_;
  std::vector<EventFamily> scheduler_families_;
  std::shared_ptr<WorkloadTable> table_;
};

}  // namespace

CollectorSpec describe_workload_collector() {
  return {.name = "workload",
          .summary = "The counted events for each pod, container, service and cgroup",
          .on_by_default = true,
          .create = [](Context& context) -> std::unique_ptr<Collector> {
            return std::make_unique<WorkloadCollector>(context);
          }};
}

}  // namespace hwperf
