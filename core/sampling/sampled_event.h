#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/events/resolver.h"

namespace hwperf {

struct SampleSpec {
  std::string event;
  uint64_t period = 0;  // 0 lets the kernel adapt it to a frequency.
};

// Parses EVENT[:PERIOD]. Throws Error.
SampleSpec parse_sample_spec(std::string_view text);

struct SampledEvent {
  Event event;
  uint64_t period = 0;
};

inline constexpr size_t kMaxSampledEvents = 16;

// With no specs: cycles, or cpu-clock on a machine without a PMU. Throws Error.
std::vector<SampledEvent> resolve_samples(const Resolver& resolver,
                                          const std::vector<std::string>& specs);

// Appends the suggestion of --sample=cpu-clock to the remedy.
UnavailableReason add_clock_remedy(UnavailableReason unavailable_reason);

// The reason for an event whose PMU has no overflow interrupt.
UnavailableReason explain_not_samplable();

}  // namespace hwperf
