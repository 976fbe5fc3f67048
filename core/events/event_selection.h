#pragma once

#include <vector>

#include "core/events/event.h"

namespace hwperf {

using EventIndexes = std::vector<size_t>;

// Events with distinct names, and the perf event groups to open them in.
struct EventSelection {
  std::vector<Event> events;
  std::vector<EventIndexes> groups;  // Disjoint sets of indexes into `events`.

  // Returns the index of `event`, appending it if its name is new. Throws Error if an event of that
  // name has another encoding.
  size_t add_event(const Event& event);

  // An event is opened once, so the groups that overlap `members` are merged with it, at the
  // position of the first.
  void add_group(EventIndexes members);
};

}  // namespace hwperf
