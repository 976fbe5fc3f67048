#pragma once

#include <string_view>

#include "core/events/event.h"
#include "core/events/machine.h"

namespace hwperf {

// Sets the encodings and scale of the portable uncore `event`, or its unavailable_reason. Returns
// the caveat of an approximate event, which is empty for an exact one.
std::string_view encode_uncore_event(const Machine& machine, Event& event);

// Whether `first` can be the first encoding of the portable uncore event `name`. Checks only one
// box.
bool may_be_uncore_event(const Machine& machine, std::string_view name, const Encoding& first);

}  // namespace hwperf
