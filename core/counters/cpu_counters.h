#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/counters/event_group.h"
#include "core/counters/multiplex_scaler.h"

namespace hwperf {

// By event index: a raw value that the BPF program has just read, if there is one.
using RawCounts = std::vector<std::optional<CounterValue>>;

// One event on one CPU.
struct CounterState {
  CounterValue total;  // Scaled for multiplexing. It continues when the event is reopened.
  bool is_open = false;
  bool is_excluded = false;
  bool is_starved = false;
  bool has_read_error = false;  // In the last read.
  int open_errno = 0;

  bool has_fault() const { return is_excluded || is_starved || has_read_error || open_errno != 0; }

  // Whether `total` is up to date as of the last read.
  bool is_valid() const { return total.running_ns > 0 && !has_fault(); }
};

// The counters of one CPU. Reopens them after hotplug and transient errors, and splits a starved
// group into single events until it fits on the PMU again.
class CpuCounters {
 public:
  static constexpr Duration kRegroupInterval = std::chrono::minutes(1);

  CpuCounters(int cpu, const EventSelection& plan, PerfSystem& system);

  int cpu() const { return options_.target.cpu; }
  const std::vector<CounterState>& states() const { return states_; }
  uint64_t read_error_count() const { return read_error_count_; }

  // Whether plan.groups[group_index] is open as more than one perf event group.
  bool is_split(size_t group_index) const;

  // The counters whose counts add up to the event's; none if it is not open.
  std::vector<int> find_fds(size_t event_index) const;

  // Adds to the totals, and closes groups that will not count again. A count in `snapshot` replaces
  // the one that is read, so that the totals are those of the snapshot's instant.
  void read(const RawCounts& snapshot = {}, Time now = Clock::now());

  // Call after read(). A change closes the event's group, and open_missing() opens the members that
  // are not excluded.
  void set_excluded(size_t event_index, bool is_excluded);

  // Call after read(). Opens each closed event that has not failed permanently.
  void open_missing(Time now);

  void close();

  // True once after counters were opened or closed.
  bool take_changed() { return std::exchange(has_changed_, false); }

 private:
  struct OpenGroup {
    CounterGroup counters;
    size_t group_index;  // In the plan.
    Time last_read_at;
    MultiplexScaler scaler;
    int failed_read_count = 0;
  };

  // A planned group whose events are open singly. Every kRegroupInterval a copy of the group is
  // opened beside them, so that a failed attempt to regroup loses no count.
  struct StarvedGroup {
    Time next_probe_at;
    std::vector<CounterGroup> probe;
  };

  enum class ReadResult { kOk, kNeedsReopen, kCpuWasOffline };

  static bool is_snapshot_sufficient(const OpenGroup& group, const RawCounts& snapshot, Time now);
  ReadResult read_group(OpenGroup& group, const RawCounts& snapshot, Time now);
  std::vector<GroupMember> get_members(size_t group_index) const;
  bool open_members(size_t group_index);
  bool probe_group(size_t group_index, StarvedGroup& starved, Time now);
  void close_group(size_t group_index);

  const EventSelection* plan_;
  GroupOptions options_;
  std::vector<CounterState> states_;
  std::vector<OpenGroup> groups_;
  std::map<size_t, StarvedGroup> starved_groups_;  // By group index.
  uint64_t read_error_count_ = 0;
  bool has_changed_ = false;
};

}  // namespace hwperf
