#pragma once

#include <optional>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/counters/perf_event.h"
#include "core/events/event.h"

namespace hwperf {

// The settings that decide whether this process may call perf_event_open.
struct Privileges {
  std::optional<int> paranoid;  // kernel.perf_event_paranoid
  bool root = false;
  bool perfmon = false;  // Effective capabilities.
  bool bpf = false;
  bool sys_admin = false;
  bool perfmon_in_bounding_set = false;
  bool seccomp = false;
  // Whether `paranoid` 3 requires CAP_SYS_ADMIN. On other kernels CAP_PERFMON overrides any level.
  bool has_paranoid_patch = false;
  bool sys_ptrace = false;
  bool dac_read_search = false;
  bool is_in_user_namespace = false;  // Its capabilities then do not apply to the host.

  static Privileges detect(const Paths& paths);
};

// Explains the errno `error` of perf_event_open, with a remedy.
UnavailableReason explain_open_failure(int error, const Event& event, PerfTarget target,
                                       const Privileges& privileges);

// The reason for an event that is open but has time_running 0.
UnavailableReason explain_starvation();

}  // namespace hwperf
