#include "core/attribution/attributed_event_list.h"

#include "core/events/clocks.h"
#include "core/events/portable_events.h"

namespace hwperf {

AttributedEventList::AttributedEventList(const std::vector<Event>& node_events) {
  std::vector<size_t> exact_indexes;
  for (size_t i = 0; i < node_events.size(); ++i) {
    const Event& event = node_events[i];
    // An event of a whole core includes the sibling thread's work, which is another key's.
    if (event.unavailable_reason || counts_sibling_threads(event)) continue;
    const Encoding& encoding = event.encodings.front();
    // A switch happens in the kernel, so `context-switches:u` counts nothing.
    const bool counts_switches = encoding.type == PERF_TYPE_SOFTWARE &&
                                 encoding.config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
                                 !encoding.exclude_kernel;
    if (counts_switches || is_clock(encoding)) {
      exact_indexes.push_back(i);
      exact_events.push_back(counts_switches ? ExactEvent::kSwitches : ExactEvent::kClock);
    } else {
      node_indexes.push_back(i);
    }
  }
  node_indexes.insert(node_indexes.end(), exact_indexes.begin(), exact_indexes.end());
}

}  // namespace hwperf
