#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/attribution/cgroup_sink.h"
#include "core/host/workload_resolver.h"
#include "core/series/series_table.h"

namespace hwperf {

// One workload's totals, by column.
struct WorkloadTotals {
  std::vector<double> totals;     // Shorter than the columns while the rest is 0.
  std::vector<double> published;  // `totals` at the last scrape.

  double get_total(size_t column) const { return column < totals.size() ? totals[column] : 0; }

  WorkloadTotals& operator+=(const WorkloadTotals& other);
  bool is_published() const { return published == totals; }
  void move_unpublished(WorkloadTotals& overflow);
};

// Sums cgroups' counts into workload series. It lives in the CounterStore. Thread-safe.
class WorkloadTable final : public CgroupSink {
 public:
  using Table = SeriesTable<Workload, WorkloadTotals>;

  struct Config {
    std::shared_ptr<const WorkloadResolver> resolver;
    SeriesLimits limits;
    std::vector<std::string> columns;  // The name of each count that add_counts() receives.
  };

  // Call it before add_counts(), and at each reload. A column that stays keeps its totals. A cgroup
  // that is not in `live_cgroup_ids` counts as removed.
  void configure(Config config, const std::vector<uint64_t>& live_cgroup_ids, Time now);

  void add_counts(uint64_t id, const std::string* path, std::span<const uint64_t> counts) override;
  void remove_cgroup(uint64_t id, Time now) override;

  // Calls `write` with the series of a scrape, under the table's lock.
  void publish(
      Time now,
      const std::function<void(const std::vector<std::string>& columns, const Table&)>& write);

 private:
  struct Cgroup {
    std::string path;
    Table::Entry* series = nullptr;            // Null for the overflow series.
    bool is_final = false;                     // `series` cannot change until a reload.
    std::optional<unsigned> resolver_version;  // Of `series`; unset while the table is full.
    // Until is_final, counts wait here for a scrape. That gives kubelet time to create the
    // symlink in --path.container-logs that names the pod.
    WorkloadTotals pending;
  };

  void assign_series(Cgroup& cgroup, Time now);
  void assign_pending_cgroups(Time now);
  void reorder_columns(const std::vector<std::string>& columns);

  std::mutex mutex_;
  Config config_;
  Table table_;
  std::unordered_map<uint64_t, Cgroup> cgroups_;
  std::unordered_set<uint64_t> pending_ids_;
};

}  // namespace hwperf
