#include "exporter/scrape/own_metrics.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <ctime>

#include "core/base/clock.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "exporter/version.h"

namespace hwperf {
namespace {

constexpr const char* kFdDirectory = "/proc/self/fd";

}  // namespace

double get_unix_time() { return to_seconds(read_clock(CLOCK_REALTIME)); }

void write_build_info(Metrics& out) {
  out.declare_gauge("hwperf_build_info", "The exporter's version.")
      .add({{"version", kVersion}, {"arch", kArchitecture}}, 1);
}

void write_own_cpu_time(Metrics& out) {
  out.declare_counter("process_cpu_seconds_total", "CPU time that the exporter has used.")
      .add(to_seconds(read_clock(CLOCK_PROCESS_CPUTIME_ID)));
}

OwnMetrics::OwnMetrics()
    : memory_file_(open_for_reading("/proc/self/statm")),
      fd_directory_(open_for_reading(kFdDirectory)),
      start_time_(get_unix_time()) {}

void OwnMetrics::write(Metrics& out) const {
  out.declare_gauge("process_start_time_seconds", "Start time of the exporter, in Unix time.")
      .add(start_time_);

  const std::string memory = reread_value(memory_file_).value_or("");
  if (const auto pages = split(memory, ' '); pages.size() > 1) {
    const auto to_bytes = [](std::string_view count) {
      return static_cast<double>(parse_number<long>(count).value_or(0) * ::getpagesize());
    };
    out.declare_gauge("process_virtual_memory_bytes", "Virtual memory size in bytes.")
        .add(to_bytes(pages[0]));
    out.declare_gauge("process_resident_memory_bytes", "Resident memory size in bytes.")
        .add(to_bytes(pages[1]));
  }

  if (struct stat status{}; ::fstat(fd_directory_.get(), &status) == 0) {
    // Since Linux 6.2 st_size is the count, which avoids listing thousands of descriptors.
    const size_t fd_count =
        status.st_size > 0 ? status.st_size : list_directory(kFdDirectory).size();
    out.declare_gauge("process_open_fds", "Open file descriptors.")
        .add(static_cast<double>(fd_count));
  }
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    out.declare_gauge("process_max_fds", "The limit on open file descriptors.")
        .add(static_cast<double>(limit.rlim_cur));
  }
}

}  // namespace hwperf
