#pragma once

#include <linux/perf_event.h>

#include "core/counters/scaling.h"

namespace hwperf {

// Sets the `attr` bit that lets the counted thread read this core event from user space.
void request_user_reads(perf_event_attr& attr);

// A consistent snapshot of perf_event_mmap_page and the hardware counter.
struct UserReadState {
  int64_t offset = 0;
  uint64_t counter = 0;
  unsigned counter_bits = 64;
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
  uint64_t ns_since_update = 0;
};

CounterValue to_counter_value(const UserReadState& state);

// Reads one of the calling thread's own counters without a system call. False if the kernel does
// not allow that, or the event is off the PMU just now.
bool read_in_user_space(const volatile perf_event_mmap_page& page, CounterValue& value);

}  // namespace hwperf
