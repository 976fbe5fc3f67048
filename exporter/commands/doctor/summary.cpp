#include <fmt/format.h>

#include <algorithm>

#include "exporter/commands/doctor/doctor.h"

namespace hwperf {
namespace {

struct CollectorFeature {
  std::string_view section_title;
  std::string_view name;
  // The feature is missing completely if a diagnostic with one of these subjects is.
  std::string_view required_subjects[2];
};

constexpr CollectorFeature kCollectorFeatures[] = {
    {"collector workload", "counts by workload", {"attribution"}},
    {"collector process", "counts by process", {"attribution", "processes"}},
    {"collector library", "sampling"},
    {"collector accelerator", "accelerators"},
    {"collector uncore", "uncore events"},
    {"collector resctrl", "resctrl"}};

struct StateCounts {
  long ok = 0;
  long missing = 0;

  void add(Diagnostic::State state) {
    ok += state == Diagnostic::kOk ? 1 : 0;
    missing += state == Diagnostic::kMissing ? 1 : 0;
  }
};

StateCounts count_event_states(const std::vector<DoctorSection>& sections,
                               const std::vector<Event>& events, bool is_software) {
  StateCounts counts;
  for (const Event& event : events) {
    if ((event.kind == EventKind::kSoftware) != is_software) continue;
    StateCounts event_counts;  // Both collectors may export the event.
    for (const auto& [title, diagnostics] : sections) {
      if (title != "collector pmu" && title != "collector llc") continue;
      for (const Diagnostic& diagnostic : diagnostics) {
        if (diagnostic.subject == event.name) event_counts.add(diagnostic.state);
      }
    }
    if (event_counts.ok + event_counts.missing == 0) continue;
    counts.add(event_counts.missing > 0 ? Diagnostic::kMissing : Diagnostic::kOk);
  }
  return counts;
}

StateCounts count_feature_states(const std::vector<DoctorSection>& sections,
                                 const CollectorFeature& feature) {
  StateCounts counts;
  const auto section = std::ranges::find(sections, feature.section_title, &DoctorSection::title);
  if (section == sections.end()) return counts;
  for (const Diagnostic& diagnostic : section->diagnostics) {
    if (diagnostic.state == Diagnostic::kMissing &&
        std::ranges::count(feature.required_subjects, diagnostic.subject) > 0) {
      return {.missing = 1};
    }
    counts.add(diagnostic.state);
  }
  return counts;
}

}  // namespace

std::string format_doctor_summary(const std::vector<DoctorSection>& sections,
                                  const std::vector<Event>& events, bool can_count_own_process,
                                  const std::vector<std::string_view>& missing_capabilities) {
  const auto web_config = std::ranges::find(sections, kWebConfigTitle, &DoctorSection::title);
  if (web_config != sections.end() && web_config->diagnostics[0].state == Diagnostic::kMissing) {
    return "The exporter does not start here: --web.config.file is invalid.";
  }
  std::vector<std::string> working;
  std::vector<std::string> missing;
  const auto add_feature = [&](std::string_view name, StateCounts counts, std::string partial) {
    if (counts.ok > 0) {
      working.push_back(counts.missing > 0 ? std::move(partial) : std::string(name));
    } else if (counts.missing > 0) {
      missing.emplace_back(name);
    }
  };
  for (const bool is_software : {false, true}) {
    const std::string_view name = is_software ? "software events" : "hardware events";
    const StateCounts counts = count_event_states(sections, events, is_software);
    add_feature(name, counts,
                fmt::format("{} of {} {}", counts.ok, counts.ok + counts.missing, name));
  }
  for (const CollectorFeature& feature : kCollectorFeatures) {
    add_feature(feature.name, count_feature_states(sections, feature),
                fmt::format("{} (in part)", feature.name));
  }
  if (working.empty()) {
    working.emplace_back(can_count_own_process ? "only `stat` on your own processes" : "nothing");
  }
  missing.insert(missing.end(), missing_capabilities.begin(), missing_capabilities.end());
  std::string summary = fmt::format("Works here: {}.", fmt::join(working, ", "));
  if (!missing.empty()) summary += fmt::format(" Missing: {}.", fmt::join(missing, ", "));
  return summary;
}

}  // namespace hwperf
