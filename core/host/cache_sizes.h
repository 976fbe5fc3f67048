#pragma once

#include <cstddef>

#include "core/base/files.h"

namespace hwperf {

// One CPU's data caches, in bytes. Each is 0 if sysfs does not list it.
struct CacheSizes {
  size_t l1d = 0;
  size_t l2 = 0;
  size_t llc = 0;  // The largest beyond L2.

  static CacheSizes read_for_cpu(const Paths& paths, int cpu);
};

}  // namespace hwperf
