#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"

namespace hwperf::accelerator::drm {

// A process's file descriptor on a device node.
struct DrmFdOwner {
  int pid = 0;
  int fd = 0;
  std::string node;  // Such as "renderD128".
  uint64_t start_ticks = 0;
  bool is_new_process = false;  // The process has just started, so its counters count from 0.
  int parent = 0;
  bool inherited = false;  // The parent has the same node open under the same `fd`.
};

// Finds the DRM file descriptors of all processes, within a budget of system calls. There is no
// notification for open(), so it scans /proc/PID/fd: new processes, where nearly all opens happen,
// at once and then with exponential backoff; the others round-robin. It runs no driver code.
class ClientFinder {
 public:
  // Token bucket rates, in system calls per second.
  static constexpr double kNewProcessBudget = 1000;
  static constexpr double kSweepBudget = 250;

  // `nodes` gives each node's name by its "major:minor".
  ClientFinder(std::string procfs, std::map<std::string, std::string> nodes)
      : procfs_(std::move(procfs)), nodes_(std::move(nodes)) {}

  // Runs the scans that are due, and returns the descriptors on `nodes`. Thread-safe.
  //
  // The kernel does not say which of the processes that share a client submits its work, so the
  // result is sorted by likelihood: descriptors that were not inherited (unlike a data loader's),
  // then the youngest process (not systemd or logind, which open a device and pass it on).
  std::vector<DrmFdOwner> find_owners(const std::vector<std::string>& nodes, Time now);

  uint64_t system_call_count() const { return system_call_count_; }

 private:
  struct Process {
    int pid = 0;
    Time first_seen;
    Time next_scan_time = Time::max();  // Before its round-robin scan.
    long fd_count = 0;                  // 0 if unknown.
  };

  bool is_inherited(const DrmFdOwner& owner) const;
  void run_due_scans(Time now);
  void list_processes(Time now);
  void scan_process_fds(Process& process, bool is_new_process);
  std::optional<std::string> find_device_node(int directory_fd, const char* descriptor);
  long count_descriptors(int pid);

  std::string procfs_;
  std::map<std::string, std::string> nodes_;

  std::mutex mutex_;
  std::vector<Process> processes_;  // Sorted by PID.
  std::map<int, std::vector<DrmFdOwner>> owners_by_pid_;
  bool has_started_ = false;
  Time last_scan_time_;
  Time next_listing_time_;
  std::optional<int> last_pid_;
  size_t sweep_index_ = 0;
  unsigned sweep_count_ = 0;
  double new_process_tokens_ = 0;
  double sweep_tokens_ = 0;
  uint64_t system_call_count_ = 0;
};

}  // namespace hwperf::accelerator::drm
