#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "core/base/clock.h"

namespace hwperf {

// The first of a cgroup's counts, in nanoseconds. The attributed events follow.
enum SchedulerCountIndex : size_t {
  kWaitIndex,
  kCausedWaitIndex,
  kEstimatedTimeIndex,
  kFirstEventIndex
};

// Receives each cgroup's counts, during a read of the node's counters. It must not do I/O.
class CgroupSink {
 public:
  virtual ~CgroupSink() = default;

  // `path` is null for counts that belong to no known cgroup.
  virtual void add_counts(uint64_t id, const std::string* path,
                          std::span<const uint64_t> counts) = 0;
  // The cgroup gets no more counts.
  virtual void remove_cgroup(uint64_t id, Time now) = 0;
};

}  // namespace hwperf
