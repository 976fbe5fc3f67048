#pragma once

#include <linux/perf_event.h>

#include "core/events/clocks.h"

namespace hwperf {

// Sets exclude_kernel on `event`, which an unprivileged user needs. Returns false if the event
// would then always read 0, as context switches would, or already has a modifier.
inline bool narrow_to_user_space(Event& event) {
  for (const Encoding& encoding : event.encodings) {
    const bool is_fault =
        encoding.type == PERF_TYPE_SOFTWARE && (encoding.config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                encoding.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                encoding.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    if (encoding.exclude_user || encoding.exclude_kernel) return false;
    if (event.kind != EventKind::kCore && !is_clock(encoding) && !is_fault) return false;
  }
  for (Encoding& encoding : event.encodings) encoding.exclude_kernel = true;
  return true;
}

}  // namespace hwperf
