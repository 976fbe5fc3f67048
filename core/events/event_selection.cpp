#include "core/events/event_selection.h"

#include <algorithm>
#include <iterator>

namespace hwperf {

size_t EventSelection::add_event(const Event& event) {
  const size_t index = std::ranges::find(events, event.name, &Event::name) - events.begin();
  if (index == events.size()) {
    events.push_back(event);
  } else if (events[index].encodings != event.encodings) {
    throw Error("'{}' and '{}' are both named {}; rename one with NAME=SPEC", events[index].spec,
                event.spec, event.name);
  }
  return index;
}

void EventSelection::add_group(EventIndexes members) {
  if (members.empty()) return;
  size_t position = groups.size();
  for (size_t i = groups.size(); i-- > 0;) {
    if (std::ranges::find_first_of(groups[i], members) == groups[i].end()) continue;
    std::ranges::copy(groups[i], std::back_inserter(members));
    groups.erase(groups.begin() + i);
    position = i;
  }
  std::ranges::sort(members);
  members.erase(std::unique(members.begin(), members.end()), members.end());
  groups.insert(groups.begin() + position, std::move(members));
}

}  // namespace hwperf
