#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/counters/fd_budget.h"
#include "core/counters/perf_event.h"
#include "core/counters/scaling.h"
#include "core/events/event_selection.h"

namespace hwperf {

struct GroupMember {
  GroupMember(size_t index, const Encoding& encoding)
      : event_index(index), attr(make_attr(encoding)), added_configs(encoding.added_configs) {}

  size_t event_index;
  perf_event_attr attr;
  std::vector<uint64_t> added_configs;
};

struct GroupOptions {
  PerfTarget target;
  PerfSystem* system;
  bool uses_fd_budget = false;
  bool is_pinned = false;  // Only for PmuProbe.
};

// An open perf event group: the kernel schedules its members together, and one read() returns all.
// A member that is a sum has several counters, and two sums share a counter that both have.
class CounterGroup {
 public:
  static constexpr size_t kMaxMembers = 64;

  explicit CounterGroup(GroupOptions options) : options_(options) {}

  // The first member is the leader, which is disabled until enable() or enable_on_exec. On failure
  // returns false and sets errno.
  bool open_member(const GroupMember& member);

  bool enable() { return options_.system->enable(get_leader_fd()); }
  bool disable() { return options_.system->disable(get_leader_fd()); }

  size_t size() const { return members_.size(); }
  size_t get_counter_count() const { return counters_.size(); }
  // The counters whose counts add up to the member's.
  std::vector<int> get_fds(size_t member_index) const;
  const EventIndexes& event_indexes() const { return event_indexes_; }  // By member.

  // Writes each member's unscaled count and times since it was opened.
  bool read_raw(std::span<CounterValue> values);

  // Replaces the `values` of read_raw() with their scaled deltas since the previous call.
  void convert_to_deltas(std::span<CounterValue> values);

  // The raw time_enabled at the last convert_to_deltas().
  uint64_t get_last_enabled_ns() const { return members_.front().last_value.enabled_ns; }

  // The kernel detaches the siblings when their CPU goes offline. They never count again.
  bool has_detached_siblings() const { return has_detached_siblings_; }

 private:
  struct OpenCounter {
    fd_budget::Lease lease;
    Fd fd;
    std::optional<perf_event_attr> shareable_attr;  // Set for a term of a sum.
  };
  struct OpenMember {
    std::vector<size_t> counter_indexes;
    CounterValue last_value;
  };

  int get_leader_fd() const { return counters_.front().fd.get(); }
  std::optional<size_t> open_counter(perf_event_attr attr, bool is_shareable);

  GroupOptions options_;
  std::vector<OpenCounter> counters_;  // In the order of the kernel's group.
  std::vector<OpenMember> members_;
  EventIndexes event_indexes_;
  bool has_detached_siblings_ = false;
};

// Opens `members` as one disabled group. Those that the kernel rejects as siblings, because the
// group is too large, form further groups. If a member also fails as a leader, its errno is written
// to errors[event_index].
std::vector<CounterGroup> open_event_groups(std::vector<GroupMember> members, GroupOptions options,
                                            std::span<int> errors);

}  // namespace hwperf
