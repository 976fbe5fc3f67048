#pragma once

#include <optional>
#include <span>

#include "core/sampling/library_profile.h"
#include "core/sampling/perf_ring_buffer.h"

namespace hwperf {

// One CPU's ring buffer for one event's samples, or for process records.
struct RecordStream {
  PerfRingBuffer ring;
  std::optional<size_t> event;  // Unset for process records.
  uint64_t fixed_period = 0;

  uint64_t samples = 0;
  uint64_t lost = 0;
  uint64_t throttles = 0;
  uint64_t last_overflow_position = UINT64_MAX;
};

// Delivers every record written before the call to `profile`, in time order.
void merge_streams(std::span<RecordStream* const> streams, LibraryProfile& profile);

}  // namespace hwperf
