#include "core/counters/cpu_counters.h"

#include <algorithm>
#include <cerrno>

namespace hwperf {
namespace {

// A time_enabled that is further behind the clock may have stopped.
constexpr Duration kMaxEnabledTimeLag = std::chrono::milliseconds(1);

bool is_retryable(int open_errno) {
  return open_errno == 0 || open_errno == EMFILE || open_errno == ENFILE || open_errno == ENOMEM ||
         open_errno == EBUSY || open_errno == ENODEV;
}

}  // namespace

CpuCounters::CpuCounters(int cpu, const EventSelection& plan, PerfSystem& system)
    : plan_(&plan),
      options_{.target = {.cpu = cpu}, .system = &system, .uses_fd_budget = true},
      states_(plan.events.size()) {}

bool CpuCounters::is_split(size_t group_index) const {
  return std::ranges::count(groups_, group_index, &OpenGroup::group_index) > 1;
}

std::vector<int> CpuCounters::find_fds(size_t event_index) const {
  for (const OpenGroup& group : groups_) {
    const EventIndexes& indexes = group.counters.event_indexes();
    const auto member = std::ranges::find(indexes, event_index);
    if (member != indexes.end()) return group.counters.get_fds(member - indexes.begin());
  }
  return {};
}

void CpuCounters::read(const RawCounts& snapshot, Time now) {
  bool was_offline = false;
  std::vector<size_t> failed_groups;
  for (OpenGroup& group : groups_) {
    const ReadResult result = read_group(group, snapshot, now);
    was_offline |= result == ReadResult::kCpuWasOffline;
    if (result == ReadResult::kNeedsReopen) failed_groups.push_back(group.group_index);
  }
  for (const size_t group_index : failed_groups) close_group(group_index);
  if (was_offline) close();
}

// Whether `snapshot` has every member, and a time_enabled that has kept up with the clock, which
// shows that the CPU has not been offline. Then a read(), which interrupts the CPU, adds nothing.
bool CpuCounters::is_snapshot_sufficient(const OpenGroup& group, const RawCounts& snapshot,
                                         Time now) {
  const EventIndexes& indexes = group.counters.event_indexes();
  const auto has_value = [&](size_t index) { return snapshot[index].has_value(); };
  if (snapshot.empty() || !std::ranges::all_of(indexes, has_value)) return false;
  const Duration elapsed = now - group.last_read_at;
  const Duration enabled(snapshot[indexes[0]]->enabled_ns - group.counters.get_last_enabled_ns());
  // The scheduler's clock is not slewed, so it drifts from CLOCK_MONOTONIC by up to 100 ppm.
  return abs(elapsed - enabled) <= kMaxEnabledTimeLag + elapsed / 10'000;
}

CpuCounters::ReadResult CpuCounters::read_group(OpenGroup& group, const RawCounts& snapshot,
                                                Time now) {
  constexpr int kMaxFailedReads = 3;
  const EventIndexes& indexes = group.counters.event_indexes();
  CounterValue storage[CounterGroup::kMaxMembers];
  const std::span values(storage, indexes.size());
  const bool skips_read = is_snapshot_sufficient(group, snapshot, now);
  if (skips_read) std::ranges::fill(values, *snapshot[indexes[0]]);
  const bool is_readable = skips_read || group.counters.read_raw(values);
  for (const size_t index : indexes) states_[index].has_read_error = !is_readable;
  if (!is_readable) {
    ++read_error_count_;
    return ++group.failed_read_count < kMaxFailedReads ? ReadResult::kOk : ReadResult::kNeedsReopen;
  }
  group.failed_read_count = 0;
  const uint64_t raw_enabled_ns = values[0].enabled_ns;
  for (size_t i = 0; i < values.size() && !snapshot.empty(); ++i) {
    values[i].count = snapshot[indexes[i]].value_or(values[i]).count;
  }
  group.counters.convert_to_deltas(values);
  const uint64_t carried_ns = group.scaler.add_interval(values[0]);
  for (size_t i = 0; i < values.size(); ++i) {
    CounterValue& delta = values[i];
    delta.count += __uint128_t{delta.count} * carried_ns / std::max<uint64_t>(delta.enabled_ns, 1);
    states_[indexes[i]].total += delta;
    states_[indexes[i]].is_starved = group.scaler.is_starved() && indexes.size() == 1;
  }
  if (group.counters.has_detached_siblings()) return ReadResult::kCpuWasOffline;

  // An event whose CPU has been offline stays readable, but its time_enabled stops. Sysfs cannot
  // replace this check: the kernel migrates an uncore event to any online CPU of its domain.
  const Duration elapsed = now - std::exchange(group.last_read_at, now);
  if (!skips_read && elapsed - Duration(values[0].enabled_ns) > kMaxEnabledTimeLag &&
      group.counters.read_raw(values) && values[0].enabled_ns == raw_enabled_ns) {
    return ReadResult::kCpuWasOffline;
  }

  if (indexes.size() == 1 || !group.scaler.is_starved()) return ReadResult::kOk;
  starved_groups_[group.group_index] = {now + kRegroupInterval};
  return ReadResult::kNeedsReopen;
}

void CpuCounters::set_excluded(size_t event_index, bool is_excluded) {
  CounterState& state = states_[event_index];
  if (state.is_excluded == is_excluded) return;
  state = {.total = state.total, .is_excluded = is_excluded};
  for (size_t i = 0; i < plan_->groups.size(); ++i) {
    if (std::ranges::count(plan_->groups[i], event_index) == 0) continue;
    starved_groups_.erase(i);
    close_group(i);
  }
}

void CpuCounters::open_missing(Time now) {
  for (size_t i = 0; i < plan_->groups.size(); ++i) {
    const auto starved = starved_groups_.find(i);
    if (starved != starved_groups_.end() && probe_group(i, starved->second, now)) {
      starved_groups_.erase(starved);
      close_group(i);
    }
    const bool was_open = std::ranges::count(groups_, i, &OpenGroup::group_index) > 0;
    if (open_members(i) && was_open && !starved_groups_.contains(i)) {
      // A member that opens late, as after EMFILE, must rejoin its siblings.
      close_group(i);
      open_members(i);
    }
  }
}

// The events of a planned group that exist on this CPU, and are neither excluded nor have failed
// permanently.
std::vector<GroupMember> CpuCounters::get_members(size_t group_index) const {
  std::vector<GroupMember> members;
  for (const size_t index : plan_->groups[group_index]) {
    const Encoding* encoding = plan_->events[index].find_encoding(cpu());
    const CounterState& state = states_[index];
    if (encoding != nullptr && !state.is_excluded && is_retryable(state.open_errno)) {
      members.emplace_back(index, *encoding);
    }
  }
  return members;
}

// Opens the closed events of a planned group. Returns whether it opened any.
bool CpuCounters::open_members(size_t group_index) {
  const auto is_open = [&](size_t index) { return states_[index].is_open; };
  if (std::ranges::all_of(plan_->groups[group_index], is_open)) return false;
  std::vector<std::vector<GroupMember>> batches;
  for (const GroupMember& member : get_members(group_index)) {
    if (is_open(member.event_index)) continue;
    if (batches.empty() || starved_groups_.contains(group_index)) batches.emplace_back();
    batches.back().push_back(member);
  }
  const size_t previous_count = groups_.size();
  for (const std::vector<GroupMember>& batch : batches) {
    std::vector<int> errors(states_.size());
    for (CounterGroup& counters : open_event_groups(batch, options_, errors)) {
      const int error = counters.enable() ? 0 : errno;
      for (const size_t index : counters.event_indexes()) errors[index] = error;
      if (error == 0) groups_.push_back({std::move(counters), group_index, Clock::now()});
    }
    for (const GroupMember& member : batch) {
      const size_t index = member.event_index;
      states_[index].open_errno = errors[index];
      states_[index].is_open = errors[index] == 0;
    }
  }
  has_changed_ |= groups_.size() > previous_count;
  return groups_.size() > previous_count;
}

// Opens or checks `starved.probe`. Returns true once all of it has run on the PMU.
bool CpuCounters::probe_group(size_t group_index, StarvedGroup& starved, Time now) {
  if (starved.probe.empty()) {
    if (now < starved.next_probe_at) return false;
    starved.next_probe_at = now + kRegroupInterval;
    std::vector<int> errors(states_.size());
    starved.probe = open_event_groups(get_members(group_index), options_, errors);
    if (std::ranges::count(errors, 0) < std::ssize(errors)) starved.probe.clear();
    for (CounterGroup& counters : starved.probe) counters.enable();
    return false;
  }
  for (CounterGroup& counters : starved.probe) {
    CounterValue values[CounterGroup::kMaxMembers];
    const bool is_readable = counters.read_raw(values);
    if (values[0].running_ns > 0) continue;
    if (!is_readable || Duration(values[0].enabled_ns) >= MultiplexScaler::kStarvationThreshold) {
      starved.probe.clear();
    }
    return false;
  }
  return true;
}

void CpuCounters::close_group(size_t group_index) {
  const auto is_part = [&](const OpenGroup& group) { return group.group_index == group_index; };
  has_changed_ |= std::erase_if(groups_, is_part) > 0;
  for (const size_t index : plan_->groups[group_index]) states_[index].is_open = false;
}

void CpuCounters::close() {
  has_changed_ |= !groups_.empty();
  groups_.clear();
  for (auto& [group_index, starved] : starved_groups_) starved.probe.clear();
  for (CounterState& state : states_)
    state = {.total = state.total, .is_excluded = state.is_excluded};
}

}  // namespace hwperf
