// The data that the BPF program shares with user space. This file is C as well as C++.
#pragma once

#include <linux/types.h>

#include "core/attribution/overhead_limiter.h"

enum {
  MAX_EVENT_COUNT = 128,
  MAX_TERM_COUNT = 3,  // Of an event that is a sum of hardware counters.
  MAX_CPU_COUNT = 8192,
  CACHE_WAY_COUNT = 4,
  CACHE_SET_BITS = 7,
  CACHE_ENTRY_COUNT = CACHE_WAY_COUNT << CACHE_SET_BITS,
  MAX_ROW_COUNT = 6144,
  // User space drains the rows early at this count, which is above the default --workload.limit.
  ROW_COUNT_HIGH_WATERMARK = MAX_ROW_COUNT / 4 * 3,
  TASK_WAIT_ENTRY_COUNT = 32768,
  WORKLOAD_CACHE_BITS = 7,
  MAX_INTERPRETER_COUNT = 32,
  MAX_ARGUMENT_BYTES = 4096,  // Of a command line, for --process.
  SQUARE_SUM_BITS = 12,       // Fractional bits of event_sums.square_sum.
  INVERSE_TIME_BITS = 20,     // Fractional bits of weighted_inverse_time and weighted_rate.
};

#define CGROUP_ID_ROOT 1ULL
// Values of cgroup_id that no cgroup has.
#define CGROUP_ID_UNKNOWN 0ULL
#define CGROUP_ID_IDLE (~1ULL)         // The idle task.
#define CGROUP_ID_CALIBRATION (~0ULL)  // The BPF program itself, between two consecutive reads.

// A rule mask has one bit for each --process name that a process matches. With this bit it is
// instead a hash of a program's name and its parent's mask, which user space has yet to match.
#define RULE_MASK_PENDING (1ULL << 63)

#define COUNT_UNREADABLE (~0ULL)

// A slice is one uninterrupted run, on one CPU, of tasks with the same key.
struct attribution_key {
  __u64 cgroup_id;
  __u64 rule_mask;
};

struct row_key {
  struct attribution_key key;
  // All 0, except in a shared row: one that sums sampled intervals in which a missed switch led
  // from previous_key to key, so that the counts belong to both.
  struct attribution_key previous_key;
};

struct slice_sums {
  __u64 time_ns;      // By rq->clock_task.
  __u64 overhead_ns;  // The BPF program's part of time_ns.
  __u64 slice_count;
};

// A weighted sum multiplies each sampled slice by its weight, 1/p - 1, in units of 1/WEIGHT_ONE.
// It thus estimates the sum over the unsampled slices, and a slice with p = 1 adds nothing to it.
struct event_sums {
  __u64 count;
  __u64 stopped_ns;  // The part of measured.time_ns in which multiplexing kept the event off.
  __u64 square_sum;  // Of count^2 / running time / p, which gives the variance of the event rate.
  __u64 weighted_count;
  __u64 weighted_stopped_ns;
  __u64 weighted_stopped_slices;  // Of the fraction of each slice in which the event was off.
  __u64 weighted_rate;            // Of count / time_ns.
};

struct row_header {
  __u64 switch_count;
  __u64 wait_ns;
  __u64 caused_wait_ns;
  __u64 previous_key_ns;         // In a shared row, previous_key's part of measured.time_ns.
  struct slice_sums unmeasured;  // Slices that were not sampled.
  struct slice_sums measured;
  struct slice_sums weighted;
  __u64 weighted_inverse_time;  // Of 1 / time_ns.
  __u64 weighted_sample_count;  // How many slices the weighted sums have.
};

// One key's sums over all CPUs. The map's values end after the last sampled event.
struct row {
  struct row_header header;
  struct event_sums events[MAX_EVENT_COUNT];
};

// A key's state on one CPU, in one cache line, so that an unsampled switch needs no hash lookup.
// The sums are written back to the key's row after a sampled slice, on eviction and at a flush.
struct cache_entry {
  struct attribution_key key;
  __u64 slice_started_ns;  // By rq->clock.
  __u32 tokens;
  __u32 switch_count;
  __u64 wait_ns;
  __u64 caused_wait_ns;
  __u64 unmeasured_ns;
  __u32 overhead_ns;
  __u32 slice_count;
};

// A copy of an element of the map workload_ids.
struct cached_workload {
  __u32 cgroup_id;  // Its lower half, which is unique among the cgroups that exist.
  __u32 workload_id;
};

struct entry_cache {
  struct cache_entry entries[CACHE_ENTRY_COUNT];
  struct cached_workload workloads[1 << WORKLOAD_CACHE_BITS];
};

// A task's sched_info.pcount and .run_delay after its last arrival on a CPU.
struct task_wait {
  __u32 pid;
  __u32 arrival_count;
  __u64 run_delay_ns;
  __u64 cgroup_id;  // At that arrival, or after a later move.
};

struct counter_state {
  __u64 count;
  __u64 enabled_ns;
  __u64 running_ns;
  __u64 delta;          // Between the last two reads.
  __u64 stopped_ratio;  // The same: 1 - running / enabled, in units of 2^-16.
  // At the last command.
  __u64 flushed_count;  // Or COUNT_UNREADABLE.
  __u64 flushed_enabled_ns;
  __u64 flushed_running_ns;
};

// What user space exports of a CPU.
struct cpu_statistics {
  __u64 measured_ns;
  __u64 unmeasured_ns;
  __u64 cost_ns;
  __u64 switch_cost_ns;  // Moving average for a switch, without any read.
  __u64 read_cost_ns;    // Moving average for one read of the counters and its row update.
  __u64 missed_switch_count;
};

struct cpu_state {
  __u32 is_enabled;
  __u32 is_locked;
  __u32 map_index;  // Which of the two row maps this CPU writes to.
  __u32 random_state;

  // The running slice. Times are by rq->clock_task.
  __u32 entry_index;
  __u32 inverse_probability;  // In units of 1/WEIGHT_ONE; 0 if the slice is not sampled.
  __u64 slice_started_ns;
  __u64 accounted_until_ns;
  __u64 last_switch_ns;
  __u64 slice_overhead_ns;
  __u64 needs_write_back;  // A slice has ended without a write-back of its entry.

  __u64 running_pid;            // The incoming task of the last switch that was seen.
  __u64 rq_switch_count;        // rq->nr_switches at the last run.
  __u64 clock_offset_ns;        // bpf_ktime_get_ns() - rq->clock.
  __u64 is_offset_provisional;  // It was taken between switches, from a stale rq->clock.
  __u64 timed_at_ns;            // rq->clock at the last switch that was timed.
  __u64 read_count;
  __u64 timed_read_ns;  // Duration of the reads within a switch that is being timed.
  struct overhead_limiter limiter;
  struct cpu_statistics statistics;
  // The map's values end after the last event.
  struct counter_state counters[MAX_EVENT_COUNT] __attribute__((aligned(64)));
};

// User space runs these on a CPU through BPF_PROG_TEST_RUN. If the CPU is enabled, each first ends
// the running slice and writes back the cache.
enum cpu_command { COMMAND_FLUSH, COMMAND_ENABLE, COMMAND_DISABLE };

enum ringbuf_event_type {
  EVENT_CGROUP_CREATED,  // id, parent, name
  EVENT_CGROUP_REMOVED,  // id
  EVENT_TASK_MOVED,      // It may be running on another CPU.
  EVENT_NEW_PROGRAM,     // A program_event, after an exec or a change of comm.
  EVENT_HIGH_WATERMARK,
  EVENT_V1_CGROUP_CREATED,  // In watched_hierarchy_id.
};

// Only the used prefix is submitted.
struct ringbuf_event {
  __u64 type;
  __u64 id;
  __u64 parent;
  char comm[16];  // Both are NUL-terminated.
  char name[256];
};

// The header has id (the pending rule mask), parent (the rule mask so far), comm and name.
struct program_event {
  struct ringbuf_event header;
  char arguments[MAX_ARGUMENT_BYTES + 8];  // Only the used prefix is submitted.
};

// Matches a name whose first 8 bytes, ANDed with `mask`, equal `bytes`.
struct name_prefix {
  __u64 bytes;
  __u64 mask;
};
