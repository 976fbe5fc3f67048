#pragma once

#include <span>
#include <string_view>

namespace hwperf {

// A name for several events.
struct EventSet {
  std::string_view name;
  std::string_view description;
  std::string_view events;
  // If not empty, `events` has the terms of every vendor's formula, and only those in this CPU's
  // table are selected. If there are none, `fallback_events` are reported as unavailable.
  std::string_view fallback_events;
};

std::span<const EventSet> get_event_sets();

// Case-insensitive.
const EventSet* find_event_set(std::string_view name);

}  // namespace hwperf
