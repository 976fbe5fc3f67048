#pragma once

#include <string>

#include "core/base/files.h"

namespace hwperf {

// Whether this process sees the PIDs that the kernel and its drivers use.
inline bool is_in_host_pid_namespace(const std::string& procfs) {
  // The initial namespace has a fixed inode. Without the link, PID namespaces are not configured.
  constexpr const char* kInitialNamespace = "pid:[4026531836]";
  return read_link(procfs + "/self/ns/pid").value_or(kInitialNamespace) == kInitialNamespace;
}

}  // namespace hwperf
