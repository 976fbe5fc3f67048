#include "core/diagnostics/diagnostic.h"

#include <fmt/core.h>

#include <map>

#include "core/base/log.h"

namespace hwperf {

void log_failures(std::string_view collector, const std::vector<Diagnostic>& diagnostics) {
  struct Subject {
    std::string causes;  // Several diagnostics may have one subject.
    bool is_ok = false;
    bool is_new_fault = false;
  };
  std::map<std::string_view, Subject> subjects_by_name;
  for (const Diagnostic& diagnostic : diagnostics) {
    Subject& subject = subjects_by_name[diagnostic.subject];
    subject.is_ok |= diagnostic.state == Diagnostic::kOk;
    if (diagnostic.state == Diagnostic::kMissing)
      subject.causes += diagnostic.detail + diagnostic.remedy + '\n';
  }
  for (auto& [name, subject] : subjects_by_name) {
    const std::string key = fmt::format("diagnostic/{}/{}", collector, name);
    if (!subject.causes.empty()) {
      subject.is_new_fault = log::record_fault(key, subject.causes);
    } else if (subject.is_ok) {
      log::clear_fault(key);
    }
  }

  std::map<std::pair<std::string, std::string>, std::string> subjects_by_cause;
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.state != Diagnostic::kMissing ||
        !subjects_by_name[diagnostic.subject].is_new_fault)
      continue;
    std::string& subjects = subjects_by_cause[{diagnostic.detail, diagnostic.remedy}];
    subjects += (subjects.empty() ? "" : ",") + diagnostic.subject;
  }
  for (const auto& [cause, subjects] : subjects_by_cause) {
    log::warn("not measured", {{"collector", collector},
                               {"what", subjects},
                               {"cause", cause.first},
                               {"remedy", cause.second}});
  }
}

}  // namespace hwperf
