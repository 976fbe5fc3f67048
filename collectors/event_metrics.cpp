#include "collectors/event_metrics.h"

#include <cmath>

namespace hwperf {
namespace {

// Dividing by exactly 1e9 gives 0.3 where multiplying by 1e-9 gives 0.30000000000000004.
double get_reciprocal(double scale) {
  const double rounded = std::round(1 / scale);
  return std::abs(rounded * scale - 1) < 1e-12 ? rounded : 1 / scale;
}

}  // namespace

EventFamily::EventFamily(const Event& event, std::string_view scope, std::string_view breakdown)
    : name_(fmt::format("hwperf_{}_{}_total", scope, event.name)),
      counts_per_unit_(get_reciprocal(event.scale)) {
  std::string_view description = event.description.empty() ? event.spec : event.description;
  if (description.ends_with('.')) description.remove_suffix(1);
  help_ = fmt::format("{}, {}.", description, breakdown);
}

EventStatus::EventStatus(const Event& event)
    : name_(event.name),
      encoding_(event.format_encoding()),
      accuracy_(event.exact ? "exact" : "approximate") {}

void EventStatus::add_availability(
    Metrics::Family family, const std::optional<UnavailableReason>& unavailable_reason) const {
  family.add({{"event", name_},
              {"reason", unavailable_reason ? std::string_view(unavailable_reason->code) : "ok"}},
             unavailable_reason ? 0 : 1);
}

void EventStatus::write_sampling(Metrics& out,
                                 const std::optional<UnavailableReason>& unavailable_reason) const {
  add_availability(out.declare_gauge("hwperf_sampling_event_available",
                                     "1 if the event is sampled; else 0, with the reason."),
                   unavailable_reason);
}

void EventStatus::write(Metrics& out,
                        const std::optional<UnavailableReason>& unavailable_reason) const {
  add_availability(out.declare_gauge("hwperf_event_available",
                                     "1 if the event is counted; else 0, with the reason."),
                   unavailable_reason);
  if (encoding_.empty()) return;
  out.declare_gauge("hwperf_event_info",
                    "The event's encoding, and whether that is exact or approximate.")
      .add({{"event", name_}, {"encoding", encoding_}, {"accuracy", accuracy_}}, 1);
}

void EventStatus::write_times(Metrics& out, double enabled_ns, double running_ns) const {
  if (enabled_ns == 0) return;
  out.declare_counter("hwperf_event_enabled_seconds_total",
                      "Sum over CPUs of the event's time_enabled.")
      .add({{"event", name_}}, enabled_ns / 1e9);
  out.declare_counter("hwperf_event_running_seconds_total",
                      "Sum over CPUs of the event's time_running.")
      .add({{"event", name_}}, running_ns / 1e9);
}

Diagnostic EventStatus::get_diagnostic(
    const std::optional<UnavailableReason>& unavailable_reason) const {
  if (unavailable_reason) return Diagnostic::make_missing(name_, *unavailable_reason);
  return {Diagnostic::kOk, name_, fmt::format("{}, {}", accuracy_, encoding_)};
}

}  // namespace hwperf
