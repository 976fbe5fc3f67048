#pragma once

#include <cstdint>

#include "core/events/event.h"
#include "core/events/machine.h"
#include "core/events/named_events.h"

namespace hwperf {

// The encoding of the raw code `config` on a core PMU.
Encoding make_raw_encoding(const CorePmu& pmu, uint64_t config);

Event encode_named_event(const Machine& machine, const NamedEvent& named);

// Whether some core of this model has the event, though its PMU may not offer it here.
bool is_in_core_tables(const Machine& machine, std::string_view event);

// Intel's AnyThread events count both SMT siblings, so they cannot be attributed to a workload.
bool counts_sibling_threads(const Event& event);

// Returns the named event with the same encodings as `event`, or null.
const NamedEvent* identify_event(const Machine& machine, const Event& event);

}  // namespace hwperf
