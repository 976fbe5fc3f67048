#pragma once

#include <span>

#include "core/attribution/bpf/layout.h"

namespace hwperf {

// A drained entry of the BPF program's row maps; bpf/layout.h describes the fields.
struct Row {
  attribution_key key;
  attribution_key previous_key;
  const row_header* header;
  std::span<const event_sums> events;  // One for each sampled event.

  bool is_shared() const { return previous_key.cgroup_id != CGROUP_ID_UNKNOWN; }
};

}  // namespace hwperf
