#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "core/attribution/attributed_event_list.h"
#include "core/attribution/attribution_totals.h"
#include "core/attribution/bpf_program.h"
#include "core/attribution/cgroup_index.h"
#include "core/attribution/cgroup_sink.h"
#include "core/attribution/process_tracker.h"
#include "core/counters/node_counters.h"
#include "core/host/cgroup_mount.h"
#include "core/host/workload_resolver.h"

namespace hwperf {

struct AttributionConfig {
  Paths paths;
  double budget_ratio = 1;
  std::shared_ptr<CgroupSink> sink;
  std::shared_ptr<const WorkloadResolver> resolver;  // Null without a sink.
  ProcessMatcher processes;
};

// Attributes the node's counts to cgroups and processes, at each read of NodeCounters. Its thread
// handles the BPF program's events, does all file I/O, and retries a failed load.
class AttributionService final : public CounterObserver {
 public:
  // Loads the BPF program and starts the counters, which run even if the load fails. Throws Error
  // for a configuration that cannot work.
  AttributionService(NodeCounters& counters, AttributionConfig config);
  AttributionService(const AttributionService&) = delete;
  ~AttributionService() override;

  // Each attributed event's index among the node's events.
  const std::vector<size_t>& event_indexes() const { return events_.node_indexes; }

  // As of the last read of the counters.
  std::shared_ptr<const AttributionSnapshot> get_snapshot();

  std::vector<uint64_t> get_live_cgroup_ids();

  void flush_cpu(int cpu, RawCounts& counts) override;
  void on_counters_changed(int cpu) override;
  void on_node_read(const CounterSnapshot& node, const std::map<int, CpuCounters>& cpus) override;
  void activate(CounterStore& store) override;
  void deactivate() override;
  void close() override;

 private:
  // These take mutex_ themselves, and do their I/O without it.
  void load_program();
  void scan_cgroups_and_processes(BpfProgram& program);
  void scan_processes(BpfProgram& program);
  void check_hierarchy();
  void run_event_loop();
  Time run_due_tasks();

  std::shared_ptr<BpfProgram> get_program();

  // These need mutex_.
  void handle_event(const ringbuf_event& event, std::string_view arguments);
  void classify_next_batch(BpfProgram& program, std::vector<uint64_t>& cgroup_ids);
  void attribute_counts(const CounterSnapshot& node, Time now);
  void enable_cpus(const std::map<int, CpuCounters>& cpus);
  void publish_snapshot();
  Time get_read_deadline() const;

  NodeCounters& counters_;
  AttributionConfig config_;
  const AttributedEventList events_;

  std::mutex mutex_;
  std::shared_ptr<BpfProgram> program_;
  std::shared_ptr<BpfProgram> next_program_;  // Replaces program_ at the next read.
  std::optional<UnavailableReason> last_failure_;
  CpuList cpus_;  // What the program must cover.
  std::optional<CgroupMount> mount_;
  CgroupIndex cgroups_;
  ProcessTracker process_tracker_;
  CountEstimator estimator_;
  std::vector<uint64_t> node_totals_;               // At the last read.
  std::optional<AttributionTotals> totals_;         // From activate() on.
  std::shared_ptr<ProcessMatches> stored_matches_;  // From deactivate() to the next activate().
  std::shared_ptr<const AttributionSnapshot> snapshot_;
  Time read_at_;
  bool needs_read_ = false;
  bool needs_flush_ = false;
  bool needs_pod_name_refresh_ = false;
  bool needs_scan_ = false;
  // Set from the creation of a cgroup until BpfProgram::rearm_cgroup_wakeup().
  std::optional<Time> rearm_at_;
  bool needs_hierarchy_check_ = false;
  std::vector<uint64_t> unclassified_ids_;  // New cgroups that have no workload id yet.
  bool is_stopping_ = false;

  // Only the thread uses these, once it runs.
  std::optional<CgroupMount> next_mount_;  // For the next load.
  Time next_load_at_;
  Duration load_backoff_{};
  Time next_flush_at_;
  Time next_read_at_;
  Time next_scan_at_;
  Time next_pid_files_at_;
  uint64_t lost_event_count_ = 0;

  Fd wake_fd_;
  std::thread thread_;
};

}  // namespace hwperf
