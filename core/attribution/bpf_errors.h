#pragma once

#include <string_view>

#include "core/counters/open_failure.h"

namespace hwperf {

// The machine does not allow attribution, at least for now.
class AttributionUnavailable : public Error {
 public:
  explicit AttributionUnavailable(UnavailableReason cause)
      : Error("{}", cause.format_message()), unavailable_reason(std::move(cause)) {}

  UnavailableReason unavailable_reason;
};

// Explains why `operation`, such as "load the BPF program", failed with the errno `error`.
AttributionUnavailable explain_bpf_failure(std::string_view operation, int error,
                                           const Privileges& privileges);

// Throws AttributionUnavailable unless this process can now create a map and load a program that
// reads kernel memory. Call it before libbpf opens an object: libbpf keeps the results of its
// feature probes for the life of the process, even those of a probe that failed with ENOMEM.
void check_bpf_access(const Privileges& privileges);

}  // namespace hwperf
