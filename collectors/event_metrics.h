#pragma once

#include <optional>
#include <string>

#include "collectors/collector.h"
#include "core/counters/scaling.h"
#include "core/events/event.h"

// The families that every collector of events writes.
namespace hwperf {

// An event's family in one scope: hwperf_<scope>_<event>_total.
class EventFamily {
 public:
  // `breakdown` ends the help text, as in "by CPU".
  EventFamily(const Event& event, std::string_view scope, std::string_view breakdown);

  Metrics::Family declare(Metrics& out) const { return out.declare_counter(name_, help_); }

  // A count in the event's base unit.
  double to_base_unit(double count) const { return count / counts_per_unit_; }

  const std::string& name() const { return name_; }

 private:
  std::string name_;
  std::string help_;
  double counts_per_unit_;
};

// hwperf_event_available and hwperf_event_info.
class EventStatus {
 public:
  explicit EventStatus(const Event& event);

  void write(Metrics& out, const std::optional<UnavailableReason>& unavailable_reason) const;

  // hwperf_sampling_event_available.
  void write_sampling(Metrics& out,
                      const std::optional<UnavailableReason>& unavailable_reason) const;

  // hwperf_event_enabled_seconds_total and hwperf_event_running_seconds_total.
  void write_times(Metrics& out, double enabled_ns, double running_ns) const;

  Diagnostic get_diagnostic(const std::optional<UnavailableReason>& unavailable_reason) const;

 private:
  void add_availability(Metrics::Family family,
                        const std::optional<UnavailableReason>& unavailable_reason) const;

  std::string name_;
  std::string encoding_;
  std::string_view accuracy_;
};

}  // namespace hwperf
