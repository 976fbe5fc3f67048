#pragma once

#include "core/region/registry.h"

namespace hwperf {

// The counter values and the timer at the start or the stop of a measurement.
struct RegionSnapshot {
  std::vector<CounterValue> values;
  uint64_t ticks = 0;
  bool is_valid = false;
};

// One thread's counters for one event list. They stay enabled, so a snapshot is only a read.
class ThreadCounters {
 public:
  explicit ThreadCounters(const RegionEvents& events);

  RegionSnapshot make_snapshot() const {
    return {std::vector<CounterValue>(overhead_counts_.size())};
  }
  void read(RegionSnapshot& snapshot) { snapshot.is_valid = counters_.read(snapshot.values); }
  bool was_read_in_user_space() const { return counters_.was_read_in_user_space(); }

  // The overhead is the median of kCalibrationIterations empty measurements. If an event was
  // multiplexed out for all of them, calibration repeats once write_delta() sees it scheduled.
  bool needs_calibration() const { return needs_calibration_; }
  void add_calibration_sample(const RegionSnapshot& start, const RegionSnapshot& stop);
  void write_overhead(region::Measurement& out) const;

  // Writes `stop` - `start`, scaled for multiplexing and less the overhead, to `out`.
  void write_delta(const RegionSnapshot& start, const RegionSnapshot& stop,
                   region::Measurement& out);

 private:
  TaskCounters counters_;
  bool needs_calibration_ = true;
  size_t calibration_count_ = 0;
  std::vector<std::optional<uint64_t>> overhead_counts_;
  uint64_t overhead_ticks_ = 0;
  std::vector<std::vector<uint64_t>> calibration_counts_;
  std::vector<uint64_t> calibration_ticks_;
};

}  // namespace hwperf
