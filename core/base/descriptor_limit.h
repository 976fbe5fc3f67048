#pragma once

#include <sys/resource.h>

namespace hwperf {

// Raises an RLIMIT_* resource's soft limit to its hard limit.
inline void raise_soft_limit(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(resource, &limit);
}

// One descriptor per CPU and event exceeds the usual soft limit of 1,024 on a large machine.
inline void raise_descriptor_limit() { raise_soft_limit(RLIMIT_NOFILE); }

}  // namespace hwperf
