#include "collectors/workload/workload_table.h"

#include <algorithm>
#include <utility>

namespace hwperf {
namespace {

void add_to(std::vector<double>& totals, const auto& counts) {
  if (totals.size() < counts.size()) totals.resize(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) totals[i] += static_cast<double>(counts[i]);
}

}  // namespace

WorkloadTotals& WorkloadTotals::operator+=(const WorkloadTotals& other) {
  add_to(totals, other.totals);
  return *this;
}

// Published totals must not appear again in the overflow series: rate() would count it twice.
void WorkloadTotals::move_unpublished(WorkloadTotals& overflow) {
  for (size_t i = 0; i < published.size(); ++i) totals[i] -= published[i];
  add_to(overflow.totals, std::exchange(totals, published));
}

void WorkloadTable::configure(Config config, const std::vector<uint64_t>& live_cgroup_ids,
                              Time now) {
  const std::lock_guard lock(mutex_);
  assign_pending_cgroups(now);
  reorder_columns(config.columns);
  config_ = std::move(config);

  // The new rules may name any cgroup differently, so all are assigned again.
  for (auto& [id, cgroup] : cgroups_) table_.release(std::exchange(cgroup.series, nullptr), now);
  for (auto entry = table_.exported().begin(); entry != table_.exported().end();) {
    Table::Entry& series = *entry++;
    if (!config_.resolver->is_selected(series.first)) table_.remove(series, now);
  }
  // Apply only the new max_count, not the retention: every series is unreferenced at this point.
  table_.set_limits({config_.limits.max_count, Duration::max()});
  table_.expire(now);
  table_.set_limits(config_.limits);
  const std::unordered_set live_ids(live_cgroup_ids.begin(), live_cgroup_ids.end());
  std::erase_if(cgroups_, [&](const auto& entry) { return !live_ids.contains(entry.first); });
  // Those whose series exists come first, or the others could evict it.
  for (const bool has_series : {true, false}) {
    for (auto& [id, cgroup] : cgroups_) {
      if (cgroup.series != nullptr) continue;
      cgroup.resolver_version.reset();
      const Workload workload = config_.resolver->resolve(cgroup.path).workload;
      if (table_.exported().contains(workload) || !has_series) assign_series(cgroup, now);
    }
  }
}

void WorkloadTable::reorder_columns(const std::vector<std::string>& columns) {
  std::vector<size_t> old_indexes;
  old_indexes.reserve(columns.size());
  for (const std::string& name : columns) {
    old_indexes.push_back(std::ranges::find(config_.columns, name) - config_.columns.begin());
  }
  table_.visit_values([&](WorkloadTotals& value) {
    for (std::vector<double>* totals : {&value.totals, &value.published}) {
      const std::vector<double> old = std::exchange(*totals, std::vector<double>(columns.size()));
      for (size_t i = 0; i < columns.size(); ++i) {
        if (old_indexes[i] < old.size()) (*totals)[i] = old[old_indexes[i]];
      }
    }
  });
}

void WorkloadTable::add_counts(uint64_t id, const std::string* path,
                               std::span<const uint64_t> counts) {
  const std::lock_guard lock(mutex_);
  if (path == nullptr) return add_to(table_.overflow().totals, counts);
  const auto [entry, is_new] = cgroups_.try_emplace(id);
  Cgroup& cgroup = entry->second;
  if (is_new) cgroup.path = *path;
  if (cgroup.is_final) return add_to(table_.get_value(cgroup.series).totals, counts);
  add_to(cgroup.pending.totals, counts);
  pending_ids_.insert(id);
}

void WorkloadTable::remove_cgroup(uint64_t id, Time now) {
  const std::lock_guard lock(mutex_);
  const auto entry = cgroups_.find(id);
  if (entry == cgroups_.end()) return;
  if (pending_ids_.erase(id) != 0) assign_series(entry->second, now);
  table_.release(entry->second.series, now);
  cgroups_.erase(entry);
}

void WorkloadTable::assign_series(Cgroup& cgroup, Time now) {
  if (const unsigned version = config_.resolver->get_version();
      cgroup.resolver_version != version) {
    const auto [workload, is_final] = config_.resolver->resolve(cgroup.path);
    const bool is_filtered = workload == Workload::other();
    Table::Entry* series = is_filtered ? nullptr : table_.acquire(workload, now);
    table_.release(std::exchange(cgroup.series, series), now);
    const bool is_assigned = is_filtered || series != nullptr;
    cgroup.is_final = is_assigned && is_final;
    cgroup.resolver_version = is_assigned ? std::optional(version) : std::nullopt;
  }
  table_.get_value(cgroup.series) += std::exchange(cgroup.pending, {});
}

// In the order of their ids, so that older cgroups have priority in a table that is full.
void WorkloadTable::assign_pending_cgroups(Time now) {
  std::vector<uint64_t> ids(pending_ids_.begin(), pending_ids_.end());
  std::ranges::sort(ids);
  for (const uint64_t id : ids) assign_series(cgroups_[id], now);
  pending_ids_ = {};
}

void WorkloadTable::publish(
    Time now, const std::function<void(const std::vector<std::string>&, const Table&)>& write) {
  const std::lock_guard lock(mutex_);
  assign_pending_cgroups(now);
  table_.expire(now);
  for (auto& [workload, series] : table_.exported()) series.value.published = series.value.totals;
  write(config_.columns, table_);
}

}  // namespace hwperf
