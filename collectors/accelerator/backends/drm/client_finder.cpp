#include "collectors/accelerator/backends/drm/client_finder.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <memory>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/host/process_stat.h"

namespace hwperf::accelerator::drm {

std::vector<DrmFdOwner> ClientFinder::find_owners(const std::vector<std::string>& nodes, Time now) {
  const std::lock_guard lock(mutex_);
  run_due_scans(now);
  std::vector<DrmFdOwner> found;
  for (auto& [pid, process_owners] : owners_by_pid_) {
    for (DrmFdOwner& owner : process_owners) {
      if (std::ranges::find(nodes, owner.node) == nodes.end()) continue;
      found.push_back(owner);
      found.back().inherited = is_inherited(owner);
      owner.is_new_process = false;
    }
  }
  std::ranges::sort(found, [](const DrmFdOwner& a, const DrmFdOwner& b) {
    return std::tuple(!a.inherited, a.start_ticks, a.pid) >
           std::tuple(!b.inherited, b.start_ticks, b.pid);
  });
  return found;
}

bool ClientFinder::is_inherited(const DrmFdOwner& owner) const {
  const auto parent = owners_by_pid_.find(owner.parent);
  if (owner.parent == 1 || parent == owners_by_pid_.end()) return false;
  return std::ranges::any_of(parent->second, [&](const DrmFdOwner& parent_owner) {
    return parent_owner.fd == owner.fd && parent_owner.node == owner.node;
  });
}

void ClientFinder::run_due_scans(Time now) {
  using std::chrono::seconds;
  constexpr seconds kRescanPeriod(120);
  constexpr unsigned kSweepsPerFullScan = 8;
  if (!std::exchange(has_started_, true)) {
    list_processes(now);
    for (Process& process : processes_) {
      process.next_scan_time = Time::max();
      scan_process_fds(process, false);
    }
    last_scan_time_ = now;
    return;
  }
  // All devices of one sampling cycle share one scan.
  if (now - last_scan_time_ < std::chrono::milliseconds(100)) return;
  const double elapsed = std::min(to_seconds(now - std::exchange(last_scan_time_, now)), 5.0);
  const auto run_with_budget = [&](double& tokens, const auto& scan) {
    const uint64_t before = system_call_count_;
    scan();
    tokens -= static_cast<double>(system_call_count_ - before);
  };

  if (now >= next_listing_time_) list_processes(now);
  new_process_tokens_ = std::min(new_process_tokens_, 0.0) + kNewProcessBudget * elapsed;
  for (Process& process : processes_) {
    if (new_process_tokens_ <= 0) break;
    if (now < process.next_scan_time) continue;
    const Duration age = now - process.first_seen;
    run_with_budget(new_process_tokens_, [&] { scan_process_fds(process, age < seconds(3)); });
    process.next_scan_time = age < kRescanPeriod ? now + age : Time::max();
  }

  sweep_tokens_ = std::min(sweep_tokens_, 0.0) + kSweepBudget * elapsed;
  for (size_t remaining_count = processes_.size(); remaining_count > 0 && sweep_tokens_ > 0;
       --remaining_count) {
    if (++sweep_index_ >= processes_.size()) {
      sweep_index_ = 0;
      ++sweep_count_;
    }
    Process& process = processes_[sweep_index_];
    run_with_budget(sweep_tokens_, [&] {
      // An unchanged number of descriptors nearly always means that none is new.
      const bool is_full_scan = (sweep_count_ + process.pid) % kSweepsPerFullScan == 0;
      if (is_full_scan || process.fd_count == 0 ||
          process.fd_count != count_descriptors(process.pid)) {
        scan_process_fds(process, false);
      }
    });
  }
}

void ClientFinder::list_processes(Time now) {
  constexpr double kListedPerSecond = 1500;
  // If no PID has been allocated, only exits can be missed, and an exited process has no fdinfo.
  const std::optional<int> last_pid = read_last_pid(procfs_);
  if (last_pid && last_pid == std::exchange(last_pid_, last_pid)) return;

  std::vector<Process> listed;
  listed.reserve(processes_.size());
  auto known = processes_.begin();
  for (const int pid : list_numbers(procfs_)) {
    while (known != processes_.end() && known->pid < pid) owners_by_pid_.erase(known++->pid);
    const bool is_known = known != processes_.end() && known->pid == pid;
    listed.push_back(is_known ? *known++ : Process{pid, now, now});
  }
  for (; known != processes_.end(); ++known) owners_by_pid_.erase(known->pid);
  processes_ = std::move(listed);
  next_listing_time_ =
      now + from_seconds(static_cast<double>(processes_.size()) / kListedPerSecond);
}

// From Linux 6.2 on, st_size of /proc/PID/fd is the descriptor count. Returns 0 if unknown.
long ClientFinder::count_descriptors(int pid) {
  ++system_call_count_;
  struct stat status {};
  return ::stat(fmt::format("{}/{}/fd", procfs_, pid).c_str(), &status) == 0 ? status.st_size : 0;
}

void ClientFinder::scan_process_fds(Process& process, bool is_new_process) {
  constexpr int kSystemCallsPerListing = 5;
  owners_by_pid_.erase(process.pid);
  process.fd_count = count_descriptors(process.pid);
  system_call_count_ += kSystemCallsPerListing;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(
      ::opendir(fmt::format("{}/{}/fd", procfs_, process.pid).c_str()), ::closedir);
  if (!directory) return;
  std::optional<ProcessStat> stat;
  while (const dirent* entry = ::readdir(directory.get())) {
    const auto fd = parse_number<int>(entry->d_name);
    if (!fd) continue;
    auto node = find_device_node(::dirfd(directory.get()), entry->d_name);
    if (!node) continue;
    if (!stat) stat = read_process_stat(procfs_, process.pid).value_or(ProcessStat());
    owners_by_pid_[process.pid].push_back(
        {process.pid, *fd, std::move(*node), stat->start_ticks, is_new_process, stat->parent});
  }
}

std::optional<std::string> ClientFinder::find_device_node(int directory_fd,
                                                          const char* descriptor) {
  // The link is read first, because stat could hang on a file of a dead network mount.
  ++system_call_count_;
  char buffer[64];
  const ssize_t length = ::readlinkat(directory_fd, descriptor, buffer, sizeof buffer);
  const std::string_view target(buffer, std::max<ssize_t>(length, 0));
  if (!target.starts_with("/dev/dri/") && !target.starts_with("/dev/accel/")) return std::nullopt;
  // In a container the node may have another name, so identify it by its device number.
  struct stat status {};
  if (::fstatat(directory_fd, descriptor, &status, 0) == 0 && S_ISCHR(status.st_mode)) {
    const auto node =
        nodes_.find(fmt::format("{}:{}", major(status.st_rdev), minor(status.st_rdev)));
    if (node != nodes_.end()) return node->second;
  }
  return std::string(get_base_name(target));
}

}  // namespace hwperf::accelerator::drm
