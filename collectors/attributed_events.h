#pragma once

#include <optional>
#include <vector>

#include "collectors/event_metrics.h"
#include "core/attribution/attribution_totals.h"

namespace hwperf {

// What the collectors that export attributed counts have in common.
class AttributedEvents {
 public:
  AttributedEvents(Context& context, std::string_view scope, std::string_view breakdown)
      : context_(context), scope_(scope), breakdown_(breakdown) {}

  struct ExportedEvent {
    size_t index;  // In AttributionService::event_indexes().
    const Event* event;
    const EventFamily* family;
  };

  // Writes the attribution's own metrics. Returns the events whose counts are complete, or nullopt
  // if attribution is unavailable.
  std::optional<std::vector<ExportedEvent>> write_status(const CounterSnapshot& node,
                                                         const AttributionSnapshot& attribution,
                                                         Metrics& out);

  std::vector<Diagnostic> diagnose() const;

 private:
  Context& context_;
  std::string_view scope_;
  std::string_view breakdown_;
  std::vector<EventFamily> families_;
  std::vector<EventStatus> statuses_;
};

}  // namespace hwperf
