#include <hwperf/region.h>

#include "core/base/text.h"
#include "core/events/spec.h"
#include "core/region/median.h"
#include "core/region/registry.h"

namespace hwperf::region {
namespace {

constexpr std::string_view kStarvedAdvice =
    "the event was never scheduled on the PMU. To fix it: count fewer events or smaller groups, "
    "and check `ulimit -n`";

Count make_count(const Measurement& measurement, size_t index) {
  const RegionEvents& events = *detail::Access::definition(measurement)->events;
  const Event& event = events.plan.events[index];
  const auto& amount = detail::Access::amount(measurement, index);
  const auto calls = static_cast<double>(measurement.calls());
  if (event.unavailable_reason)
    return {event.name, {}, 0, event.unavailable_reason->code, events.advice[index]};
  if (calls == 0) return {event.name, 0.0, 1};
  if (amount.counted == 0) return {event.name, {}, 0, "starved", kStarvedAdvice};
  return {event.name, static_cast<double>(amount.count) * event.scale, amount.counted / calls};
}

}  // namespace

std::vector<Count> Measurement::counts() const {
  std::vector<Count> result(definition_ == nullptr ? 0 : definition_->events->plan.events.size());
  for (size_t i = 0; i < result.size(); ++i) result[i] = make_count(*this, i);
  return result;
}

double Measurement::operator[](std::string_view event) const {
  if (definition_ == nullptr)
    throw Error("the Measurement is default-constructed and has no region");
  const std::vector<Event>& events = definition_->events->plan.events;
  auto match = std::ranges::find(events, event, &Event::spec);
  if (match == events.end()) {
    match = std::ranges::find_if(events, [name = to_event_name(event)](auto& candidate) {
      return candidate.name == name || to_event_name(candidate.spec) == name;
    });
  }
  if (match == events.end()) {
    std::string names;
    for (const Event& candidate : events) names += " " + candidate.name;
    throw Error(fmt::format("the region '{}' has no event '{}'; it has{}", definition_->name,
                            escape_unprintable(event), names.empty() ? " none" : names));
  }
  const Count count = make_count(*this, match - events.begin());
  if (!count.value) throw Error(fmt::format("{} was not counted: {}", count.event, count.advice));
  return *count.value;
}

std::string Measurement::to_string() const {
  std::string text = fmt::format("calls={} ticks={} seconds={:.9f}", calls_, ticks_, seconds());
  for (const Count& count : counts()) {
    text += count.value ? fmt::format(" {}={:.15g}", count.event, *count.value)
                        : fmt::format(" {}=({})", count.event, count.reason);
    if (count.value && count.counted_share < 1) {
      text += fmt::format("({:.0f}%)", 100 * count.counted_share);
    }
  }
  return text;
}

Measurement median(const std::vector<Measurement>& runs) {
  using detail::Access;
  const auto* definition = runs.empty() ? nullptr : Access::definition(runs[0]);
  std::vector<uint64_t> ticks;
  for (const Measurement& run : runs) {
    if (Access::definition(run) == definition && run.calls() == 1) ticks.push_back(run.ticks());
  }
  if (definition == nullptr || ticks.size() < runs.size()) {
    throw Error("median() needs at least one run, and all of them single calls of one region");
  }
  Measurement result = Access::make_empty(definition);
  Access::calls(result) = 1;
  Access::ticks(result) = compute_median(std::move(ticks));
  for (size_t i = 0; i < definition->events->plan.events.size(); ++i) {
    std::vector<std::pair<uint64_t, double>> counted;
    for (const Measurement& run : runs) {
      const auto& amount = Access::amount(run, i);
      if (amount.counted > 0) counted.emplace_back(amount.count, amount.counted);
    }
    if (counted.empty()) continue;
    const auto [count, running_ratio] = compute_median(std::move(counted));
    Access::amount(result, i) = {count, running_ratio};
  }
  return result;
}

}  // namespace hwperf::region
