#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/attribution/bpf_errors.h"
#include "core/attribution/row.h"

struct cgroup_counters_bpf;
struct ring_buffer;

namespace hwperf {

struct BpfProgramConfig {
  static constexpr size_t kMaxMemoryBytes = size_t{96} << 20;

  CpuList cpus;
  std::vector<bool> is_software_event;  // One for each event: the sampled ones, then the others.
  std::vector<uint8_t> term_counts;     // For each event: how many counters add up to it.
  size_t sampled_event_count = 0;
  int hierarchy_id = 0;
  int watched_hierarchy_id = 0;  // Its new cgroups cause EVENT_V1_CGROUP_CREATED; 0 for none.
  bool tracks_processes = false;
  double budget_ratio = 1;  // Of a CPU's time, for counter reads; 1 is no limit.

  size_t get_counters_per_cpu() const;
  size_t get_row_bytes() const;
  size_t get_cpu_state_bytes() const;
  // An upper estimate of the kernel memory of all maps.
  size_t get_memory_bytes() const;
};

// The loaded and attached BPF program, and its maps. Its cgroup ids are those of
// make_unique_cgroup_id(). Not thread-safe.
class BpfProgram {
 public:
  // `arguments` is the rest of a program_event.
  using EventHandler = std::function<void(const ringbuf_event&, std::string_view arguments)>;
  static constexpr size_t kMatchCacheSize = 16384;

  // Every CPU starts disabled. Throws AttributionUnavailable, or Error past kMaxMemoryBytes.
  BpfProgram(BpfProgramConfig config, const Privileges& privileges, EventHandler handler);
  BpfProgram(const BpfProgram&) = delete;
  ~BpfProgram();

  const BpfProgramConfig& config() const { return config_; }

  // In all that follows, `cpu` is one of config().cpus.

  // `fds_by_event` has no descriptor for an event that the CPU lacks. A CPU that is offline stays
  // disabled. Throws AttributionUnavailable.
  void enable_cpu(int cpu, std::span<const std::vector<int>> fds_by_event);
  // Also releases the CPU's counters.
  void disable_cpu(int cpu);
  bool is_enabled(int cpu) const;

  // Ends the running slice, and looks up the current task's key again.
  void flush(int cpu);

  // The same, and the CPU then writes to the other row map. Returns the counters, with their
  // flushed values of that instant, or nothing if the CPU is disabled or offline.
  std::span<const counter_state> flush_and_swap_maps(int cpu);

  // Call it after flush_and_swap_maps() on every enabled CPU. Valid until the next call.
  std::span<Row> drain_rows();

  cpu_statistics get_statistics(int cpu) const;
  uint64_t get_row_overflow_count() const;

  // Readable when the ring buffer has an urgent event.
  int get_ringbuf_fd() const;
  // Calls the handler for each event. Returns false if there was none.
  bool consume_events();
  uint64_t get_lost_event_count() const;

  // Lets the next new cgroup make the ring buffer readable.
  void rearm_cgroup_wakeup();

  // Wait between cgroups with the same `workload_id` is caused by neither.
  void set_workload_id(uint64_t cgroup_id, uint32_t workload_id);
  void erase_workload_id(uint64_t cgroup_id);

  std::map<int, uint64_t> read_rule_masks() const;  // By PID.
  uint64_t get_rule_mask(int pid) const;
  void set_rule_mask(int pid, uint64_t rule_mask);
  void cache_match(uint64_t pending_mask, uint64_t rule_mask);
  void evict_match(uint64_t pending_mask);

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* states) const;
  };

  void load();
  size_t get_cpu_index(int cpu) const;
  cpu_state& get_state(int cpu) const;
  bool run_command(int cpu, cpu_command command, uint32_t map_index);

  BpfProgramConfig config_;
  Privileges privileges_;
  EventHandler handler_;
  std::unique_ptr<cgroup_counters_bpf, void (*)(cgroup_counters_bpf*)> skeleton_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ringbuf_;
  std::unique_ptr<std::byte[], Unmap> cpu_states_;
  uint32_t active_map_index_ = 0;
  std::vector<row_key> keys_;
  std::vector<uint64_t> values_;
  std::vector<Row> rows_;
};

}  // namespace hwperf
