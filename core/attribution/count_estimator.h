#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/attribution/count_distribution.h"
#include "core/attribution/row.h"
#include "core/base/clock.h"

namespace hwperf {

// An event that is known exactly from the switches, without sampling.
enum class ExactEvent { kClock, kSwitches };

// A part of one interval's counts. Several may have the same key.
struct Usage {
  attribution_key key;
  uint64_t time_ns = 0;
  uint64_t estimated_ns = 0;  // The part of time_ns for which some event's count is an estimate.
  uint64_t switch_count = 0;
  uint64_t wait_ns = 0;
  uint64_t caused_wait_ns = 0;
  std::span<uint64_t> counts;  // The sampled events, then the exact ones.
};

// Divides the node's counts among attribution keys. It does no I/O and reads no clock.
//
// A key gets its measured counts, and for its unmeasured time (unsampled slices, multiplexing and
// missed switches alike) an estimate at its own rate. The estimates are then fitted to what the
// node counted beyond the measured counts. The BPF program's own counts go to CGROUP_ID_ROOT, and
// what no key's rate explains to CGROUP_ID_UNKNOWN.
class CountEstimator {
 public:
  CountEstimator(size_t sampled_event_count, std::vector<ExactEvent> exact_events);

  // `node_counts` is what each event counted while `rows` were filled. For each event, the result
  // sums to exactly that. It is valid until the next call.
  std::span<const Usage> attribute_interval(std::span<const Row> rows,
                                            std::span<const uint64_t> node_counts, Time now);

 private:
  // An event's count and running time, without the BPF program's part.
  struct Sample {
    double count = 0;
    double time_ns = 0;
    double overhead_count = 0;
  };

  // Exponentially decayed sums over a key's sampled slices, each weighted by 1/p.
  struct EventHistory {
    double count = 0;
    double time_ns = 0;
    double square_sum = 0;

    double get_rate() const;
    double get_rate_variance() const;
  };

  struct History {
    Time updated_at;
    std::vector<EventHistory> events;
  };

  // What a Usage is computed from. A shared row has two, and a row of calibration none.
  struct UsageSource {
    const Row* row = nullptr;
    History* history = nullptr;
  };

  struct KeyHash {
    size_t operator()(attribution_key key) const { return key.cgroup_id ^ key.rule_mask * 31; }
  };
  struct KeyEqual {
    bool operator()(attribution_key a, attribution_key b) const {
      return a.cgroup_id == b.cgroup_id && a.rule_mask == b.rule_mask;
    }
  };

  static Sample subtract_overhead(const slice_sums& slices, uint64_t count, uint64_t stopped_ns,
                                  double overhead_rate);

  History* get_history(attribution_key key, Time now);
  void evict_histories(Time now);
  Estimate estimate_unknown_keys(size_t event_index, uint64_t node_count) const;
  void update_hidden_overhead(std::span<const Row> rows, Time now);
  slice_sums get_weighted_slices(const row_header& header) const;
  void list_usages(std::span<const Row> rows, Time now);
  void attribute_sampled_event(size_t event_index, uint64_t node_count);
  void estimate_own_row(size_t usage_index, size_t event_index);
  void estimate_shared_row(size_t usage_index, size_t event_index);
  void attribute_exact_event(size_t event_index, uint64_t node_count);
  void store_counts(size_t event_index, uint64_t node_count, size_t remainder_index);

  size_t sampled_event_count_;
  std::vector<ExactEvent> exact_events_;
  std::unordered_map<attribution_key, History, KeyHash, KeyEqual> histories_;
  size_t next_eviction_size_ = 0;
  History* calibration_ = nullptr;
  const Row* calibration_row_ = nullptr;
  // Their quotient is the hidden overhead of a sampled slice, in nanoseconds.
  double hidden_overhead_sum_ = 0;
  double hidden_overhead_precision_ = 0;
  Time attributed_at_;

  // For the present interval, by usage index.
  std::vector<Usage> usages_;
  std::vector<UsageSource> sources_;
  std::vector<uint64_t> counts_;
  // The same, for one event at a time.
  std::vector<double> values_;
  std::vector<Estimate> estimates_;
  std::vector<uint64_t> rounded_;
};

}  // namespace hwperf
