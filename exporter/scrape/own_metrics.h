#pragma once

#include "collectors/metrics.h"
#include "core/base/fd.h"

namespace hwperf {

// The standard process_* gauges.
class OwnMetrics {
 public:
  OwnMetrics();

  void write(Metrics& out) const;

 private:
  Fd memory_file_;
  Fd fd_directory_;
  double start_time_;
};

void write_build_info(Metrics& out);

// Writes process_cpu_seconds_total. It reads no file.
void write_own_cpu_time(Metrics& out);

// Seconds since 1970.
double get_unix_time();

}  // namespace hwperf
