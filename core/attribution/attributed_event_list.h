#pragma once

#include <vector>

#include "core/attribution/count_estimator.h"
#include "core/events/event.h"

namespace hwperf {

// The node's events that can be attributed, in the order of Usage::counts.
struct AttributedEventList {
  explicit AttributedEventList(const std::vector<Event>& node_events);

  size_t get_sampled_count() const { return node_indexes.size() - exact_events.size(); }

  std::vector<size_t> node_indexes;  // The sampled events, then the exact ones.
  std::vector<ExactEvent> exact_events;
};

}  // namespace hwperf
