// The BPF program's configuration and maps, and its ring buffer to user space.
#pragma once

#include <linux/bpf.h>
// linux/bpf.h must come first.
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "core/attribution/bpf/kernel_types.h"
#include "core/attribution/bpf/layout.h"

// Set before loading, so the verifier removes the branches that they rule out.
const volatile __u32 event_count = 0;
const volatile __u32 sampled_event_count = 0;  // The others are read only by a command.
const volatile __u8 is_software_event[MAX_EVENT_COUNT] = {};
const volatile __u8 term_counts[MAX_EVENT_COUNT] = {};
// A CPU's part of `counters` has every event's first term, then every event's second, and so on.
const volatile __u32 counters_per_cpu = 0;
const volatile __u32 hierarchy_id = 0;
const volatile __u32 watched_hierarchy_id = 0;  // 0 for none.
const volatile __u32 tracks_processes = 0;
const volatile __u32 interpreter_count = 0;
const volatile struct name_prefix interpreters[MAX_INTERPRETER_COUNT] = {};
const volatile __u64 inverse_budget = 0;
// By CPU id: 1 + its index in cpu_states and entry_caches, or 0 for a CPU that is not selected.
const volatile __u16 cpu_indexes_plus_one[MAX_CPU_COUNT] = {};

__u64 row_counts[2] = {};
__u64 row_overflow_count = 0;
__u64 lost_event_count = 0;
__u32 has_reported_watermark = 0;
// Only the first new cgroup wakes user space, until that clears this.
__u32 has_reported_cgroup = 0;

// The loader sets the missing sizes.
struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(key_size, sizeof(__u32));
} cpu_states SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);  // Never mapped; the flag aligns the values to cache lines.
  __type(key, __u32);
  __type(value, struct entry_cache);
} entry_caches SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, TASK_WAIT_ENTRY_COUNT);
  __type(key, __u32);
  __type(value, struct task_wait);
} task_waits SEC(".maps");

// Double buffering: the CPUs write to one while user space drains the other.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(key_size, sizeof(struct row_key));
} rows_0 SEC(".maps"), rows_1 SEC(".maps");

// By cgroup id: a value that is equal for the cgroups of one workload.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u64);
  __type(value, __u32);
} workload_ids SEC(".maps");

// One for each CPU, since it is too large for the stack.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, struct program_event);
} program_events SEC(".maps");

// By tgid.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u32);
  __type(value, __u64);
} rule_masks SEC(".maps");

// From a pending rule mask to the one that user space has matched.
struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __type(key, __u64);
  __type(value, __u64);
} match_cache SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
} ringbuf SEC(".maps");

static __always_inline struct cpu_state* get_cpu_state(__u32 cpu_index) {
  return bpf_map_lookup_elem(&cpu_states, &cpu_index);
}

static __always_inline struct entry_cache* get_entry_cache(__u32 cpu_index) {
  return bpf_map_lookup_elem(&entry_caches, &cpu_index);
}

// An event that is not urgent wakes user space only once the ring buffer is an eighth full.
static __always_inline void submit_event(void* event, __u64 size, int is_urgent) {
  if (bpf_ringbuf_query(&ringbuf, BPF_RB_AVAIL_DATA) >
      bpf_ringbuf_query(&ringbuf, BPF_RB_RING_SIZE) / 8) {
    is_urgent = 1;
  }
  const __u64 flags = is_urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
  if (bpf_ringbuf_output(&ringbuf, event, size, flags)) __sync_fetch_and_add(&lost_event_count, 1);
}

static __always_inline void submit_empty_event(__u64 type) { submit_event(&type, sizeof type, 1); }
