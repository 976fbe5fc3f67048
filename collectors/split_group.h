#pragma once

#include <vector>

#include "core/base/log.h"
#include "core/diagnostics/diagnostic.h"
#include "core/events/event_selection.h"

namespace hwperf {

// If `is_split`, logs selection.groups[group_index] and adds a note about it to `diagnostics`.
inline void diagnose_split_group(const EventSelection& selection, size_t group_index, bool is_split,
                                 std::vector<Diagnostic>& diagnostics) {
  std::string subject;
  for (const size_t index : selection.groups[group_index]) {
    subject += (subject.empty() ? "{" : ",") + selection.events[index].name;
  }
  subject += '}';
  if (!is_split) return log::clear_fault(subject);
  diagnostics.push_back({Diagnostic::kNote, subject,
                         "the group does not fit on the PMU and was split, so ratios between its "
                         "events are estimates",
                         "use smaller groups, or stop other users of the PMU"});
  log::report_fault(subject, log::Level::kWarn, "event group was split",
                    {{"group", subject}, {"remedy", diagnostics.back().remedy}});
}

}  // namespace hwperf
