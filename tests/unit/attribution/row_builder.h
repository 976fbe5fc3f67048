#pragma once

#include <map>
#include <vector>

#include "core/attribution/count_estimator.h"

namespace hwperf {

// Fills a row of one sampled event as the BPF program does.
struct RowBuilder {
  attribution_key key;
  attribution_key previous_key{};
  row_header header{};
  event_sums sums{};

  struct Slice {
    uint64_t time_ns = 0;
    uint64_t count = 0;
    uint64_t overhead_ns = 0;
    uint64_t stopped_ns = 0;
  };

  RowBuilder& add_sampled(Slice slice, uint64_t inverse_probability = WEIGHT_ONE) {
    const uint64_t weight = inverse_probability - WEIGHT_ONE;
    add_slice(header.measured, slice, 1);
    add_slice(header.weighted, slice, weight);
    const uint64_t inverse_time = (uint64_t{1} << 36) / (slice.time_ns + 1) * weight;
    header.weighted_inverse_time += inverse_time >> 16;
    header.weighted_sample_count += weight > 0 ? 1 : 0;
    sums.weighted_rate += slice.count * inverse_time >> 16;
    sums.weighted_stopped_slices +=
        slice.stopped_ns * weight / std::max<uint64_t>(slice.time_ns, 1);
    sums.count += slice.count;
    sums.stopped_ns += slice.stopped_ns;
    sums.weighted_count += slice.count * weight;
    sums.weighted_stopped_ns += slice.stopped_ns * weight;
    sums.square_sum += (__uint128_t{slice.count} * slice.count << SQUARE_SUM_BITS) *
                       inverse_probability / WEIGHT_ONE / (slice.time_ns - slice.stopped_ns + 1);
    return *this;
  }

  RowBuilder& add_unsampled(Slice slice) {
    add_slice(header.unmeasured, slice, 1);
    return *this;
  }

  static void add_slice(slice_sums& slices, Slice slice, uint64_t weight) {
    slices.time_ns += slice.time_ns * weight;
    slices.overhead_ns += slice.overhead_ns * weight;
    slices.slice_count += weight;
  }
};

inline std::vector<Row> view_rows(const std::vector<RowBuilder>& builders) {
  std::vector<Row> rows;
  rows.reserve(builders.size());
  for (const RowBuilder& row : builders) {
    rows.push_back({row.key, row.previous_key, &row.header, {&row.sums, 1}});
  }
  return rows;
}

using CountsByCgroup = std::map<uint64_t, uint64_t>;

// Leaves out the cgroups whose count is 0.
inline CountsByCgroup sum_by_cgroup(std::span<const Usage> usages, size_t event_index = 0) {
  CountsByCgroup counts;
  for (const Usage& usage : usages) {
    if (usage.counts[event_index] > 0) counts[usage.key.cgroup_id] += usage.counts[event_index];
  }
  return counts;
}

}  // namespace hwperf
