#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/diagnostics/reason_table.h"

// Clang 14 crashes when it generates code for a consteval conversion in a braced initializer.
#if defined(__clang__) && __clang_major__ < 15
#define HWPERF_CONSTEVAL constexpr
#else
#define HWPERF_CONSTEVAL consteval
#endif

namespace hwperf {

// A code of kReasonTable. Any other literal does not compile.
class ReasonCode : public std::string_view {
 public:
  HWPERF_CONSTEVAL ReasonCode(const char* code) : std::string_view(code) {
    if (std::ranges::count(kReasonTable, std::string_view(code), &ReasonDescription::code) != 1) {
      throw "the code is not in kReasonTable";
    }
  }
};

// Why something cannot be measured on this machine, and what to change. This is a value, not a
// failure: the exporter goes on without that one thing. Failures are exceptions of type Error.
struct UnavailableReason {
  ReasonCode code;
  std::string detail;
  std::string remedy;

  std::string format_message() const {
    return remedy.empty() ? detail : detail + ". To fix it: " + remedy;
  }

  bool operator==(const UnavailableReason&) const = default;
};

}  // namespace hwperf
