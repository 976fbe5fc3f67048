#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/diagnostics/unavailable_reason.h"

namespace hwperf {

// One line of `doctor` and of the status page.
struct Diagnostic {
  enum State {
    kOk,
    kNote,     // Information, such as that the machine has no accelerator.
    kMissing,  // Something that was requested is not measured. The exporter logs it.
  };

  State state = kOk;
  std::string subject;
  std::string detail;
  std::string remedy;

  const char* get_state_name() const {
    return state == kOk ? "ok" : state == kNote ? "note" : "missing";
  }

  static Diagnostic make_missing(std::string subject, const UnavailableReason& reason) {
    return {kMissing, std::move(subject), reason.detail, reason.remedy};
  }
};

// Logs one line for each cause, naming the subjects that it newly affects. A kOk diagnostic ends
// its subject's fault. The exporter calls this with every collector's diagnostics about once a
// minute.
void log_failures(std::string_view collector, const std::vector<Diagnostic>& diagnostics);

}  // namespace hwperf
