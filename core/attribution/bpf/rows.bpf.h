// Reads a CPU's counters, and adds their deltas and the cached sums to the shared rows.
//
// The verifier checks a global function once, not at each call. Linux 5.10 lets such a function
// take only scalars, hence the `cpu_index` parameters.
#pragma once

#include "core/attribution/bpf/maps.bpf.h"

enum { RATIO_BITS = 16 };

static const struct row empty_row = {};

// For a `value` that may be 0: clang turns an atomic add of 0 into an atomic OR, which Linux 5.10
// does not have.
static __always_inline void add_atomically(__u64* sum, __u64 value) {
  if (value) __sync_fetch_and_add(sum, value);
}

// Past MAX_ROW_COUNT, returns the row of CGROUP_ID_UNKNOWN.
static __always_inline struct row* get_row(const struct cpu_state* cpu, struct row_key* key) {
  const __u32 map_index = cpu->map_index;
  struct row* row =
      map_index ? bpf_map_lookup_elem(&rows_1, key) : bpf_map_lookup_elem(&rows_0, key);
  if (row) return row;
  void* rows = map_index ? (void*)&rows_1 : (void*)&rows_0;
  __u64* row_count = map_index ? &row_counts[1] : &row_counts[0];
  if (*row_count >= MAX_ROW_COUNT) {
    *key = (struct row_key){};
    __sync_fetch_and_add(&row_overflow_count, 1);
  } else {
    __sync_fetch_and_add(row_count, 1);
  }
  if (*row_count >= ROW_COUNT_HIGH_WATERMARK && !has_reported_watermark) {
    has_reported_watermark = 1;
    submit_empty_event(EVENT_HIGH_WATERMARK);
  }
  bpf_map_update_elem(rows, key, &empty_row, BPF_NOEXIST);
  return bpf_map_lookup_elem(rows, key);
}

static __always_inline int is_dirty(const struct cache_entry* entry) {
  return (entry->slice_count | entry->switch_count | entry->wait_ns | entry->caused_wait_ns) != 0;
}

static __always_inline void move_cached_sums(struct cache_entry* entry, struct row_header* header) {
  add_atomically(&header->switch_count, entry->switch_count);
  add_atomically(&header->wait_ns, entry->wait_ns);
  add_atomically(&header->caused_wait_ns, entry->caused_wait_ns);
  if (entry->slice_count) {
    __sync_fetch_and_add(&header->unmeasured.time_ns, entry->unmeasured_ns);
    __sync_fetch_and_add(&header->unmeasured.overhead_ns, entry->overhead_ns);
    __sync_fetch_and_add(&header->unmeasured.slice_count, entry->slice_count);
  }
  entry->switch_count = entry->overhead_ns = entry->slice_count = 0;
  entry->wait_ns = entry->caused_wait_ns = entry->unmeasured_ns = 0;
}

__noinline int write_back_entry(__u32 cpu_index, __u32 entry_index) {
  const struct cpu_state* cpu = get_cpu_state(cpu_index);
  struct entry_cache* cache = get_entry_cache(cpu_index);
  if (!cpu || !cache) return 0;
  struct cache_entry* entry = &cache->entries[entry_index % CACHE_ENTRY_COUNT];
  if (!is_dirty(entry)) return 0;
  struct row_key key = {entry->key};
  struct row* row = get_row(cpu, &key);
  if (row) move_cached_sums(entry, &row->header);
  return 0;
}

// Updates cpu->counters[event_index], and returns its count or COUNT_UNREADABLE.
static __always_inline __u64 read_counter(struct cpu_state* cpu, __u32 cpu_index, __u32 event_index,
                                          int needs_times) {
  struct counter_state* counter = &cpu->counters[event_index];
  const __u32 counter_index = cpu_index * counters_per_cpu + event_index;
  struct bpf_perf_event_value value;
  counter->delta = 0;
  if (is_software_event[event_index] && !needs_times) {
    // A software event is never multiplexed, and this helper does not compute its times.
    value.counter = bpf_perf_event_read(&counters, counter_index);
    if ((__s64)value.counter < 0) return COUNT_UNREADABLE;
  } else {
    counter->stopped_ratio = 0;
    if (bpf_perf_event_read_value(&counters, counter_index, &value, sizeof value)) {
      return COUNT_UNREADABLE;
    }
    // The terms of a sum are in one group, so they have the same times.
    for (__u32 term = 1; term < MAX_TERM_COUNT && term < term_counts[event_index]; ++term) {
      const __u64 count = bpf_perf_event_read(&counters, counter_index + term * event_count);
      if ((__s64)count < 0) return COUNT_UNREADABLE;
      value.counter += count;
    }
    const __u64 enabled_ns = value.enabled - counter->enabled_ns;
    const __u64 running_ns = value.running - counter->running_ns;
    if (running_ns < enabled_ns && !is_software_event[event_index]) {
      counter->stopped_ratio = (1 << RATIO_BITS) - (running_ns << RATIO_BITS) / enabled_ns;
    }
    counter->enabled_ns = value.enabled;
    counter->running_ns = value.running;
  }
  counter->delta = value.counter - counter->count;
  return counter->count = value.counter;
}

__noinline int read_sampled_counters(__u32 cpu_index) {
  struct cpu_state* cpu = get_cpu_state(cpu_index);
  if (!cpu) return 0;
  for (__u32 i = 0; i < MAX_EVENT_COUNT && i < sampled_event_count; ++i) {
    read_counter(cpu, cpu_index, i, 0);
  }
  return 0;
}

__noinline int read_all_counters(__u32 cpu_index) {
  struct cpu_state* cpu = get_cpu_state(cpu_index);
  if (!cpu) return 0;
  for (__u32 i = 0; i < MAX_EVENT_COUNT && i < event_count; ++i) {
    struct counter_state* counter = &cpu->counters[i];
    counter->flushed_count = read_counter(cpu, cpu_index, i, 1);
    counter->flushed_enabled_ns = counter->enabled_ns;
    counter->flushed_running_ns = counter->running_ns;
  }
  return 0;
}

// Returns delta^2 / time_ns, with SQUARE_SUM_BITS fractional bits.
static __always_inline __u64 get_square_term(__u64 delta, __u64 time_ns) {
  const __u64 scaled = delta << SQUARE_SUM_BITS;
  return delta < 1 << 24 ? scaled * delta / time_ns : scaled / time_ns * delta;
}

// Adds the last deltas to `row` as one slice of `time_ns`.
static __always_inline void add_measured_slice(const struct cpu_state* cpu, struct row* row,
                                               __u64 time_ns, __u64 overhead_ns,
                                               __u64 inverse_probability) {
  const __u64 weight = inverse_probability - WEIGHT_ONE;
  __sync_fetch_and_add(&row->header.measured.time_ns, time_ns);
  add_atomically(&row->header.measured.overhead_ns, overhead_ns);
  __sync_fetch_and_add(&row->header.measured.slice_count, 1);
  __u64 inverse_time = 0;  // Weighted, with 16 more fractional bits than the sums have.
  if (weight) {
    inverse_time = (1ULL << (INVERSE_TIME_BITS + 16)) / (time_ns + 1) * weight;
    __sync_fetch_and_add(&row->header.weighted_inverse_time, inverse_time >> 16);
    __sync_fetch_and_add(&row->header.weighted_sample_count, 1);
    __sync_fetch_and_add(&row->header.weighted.time_ns, time_ns * weight);
    add_atomically(&row->header.weighted.overhead_ns, overhead_ns * weight);
    __sync_fetch_and_add(&row->header.weighted.slice_count, weight);
  }
  for (__u32 i = 0; i < MAX_EVENT_COUNT && i < sampled_event_count; ++i) {
    const struct counter_state* counter = &cpu->counters[i];
    struct event_sums* sums = &row->events[i];
    const __u64 stopped_ns = time_ns * counter->stopped_ratio >> RATIO_BITS;
    if (stopped_ns) {
      __sync_fetch_and_add(&sums->stopped_ns, stopped_ns);
      add_atomically(&sums->weighted_stopped_ns, stopped_ns * weight);
      add_atomically(&sums->weighted_stopped_slices, counter->stopped_ratio * weight >> RATIO_BITS);
    }
    if (counter->delta) {
      // overhead_ns is added as a floor: time_ns is by the scheduler's clock, and can be near 0 for
      // a slice whose delta is the program's own counts.
      const __u64 square = get_square_term(counter->delta, time_ns - stopped_ns + overhead_ns + 1);
      __sync_fetch_and_add(&sums->count, counter->delta);
      __sync_fetch_and_add(&sums->square_sum, square + square * weight / WEIGHT_ONE);
      add_atomically(&sums->weighted_count, counter->delta * weight);
      add_atomically(&sums->weighted_rate, counter->delta * inverse_time >> 16);
    }
  }
}

// Adds the last deltas, and the cached sums, to the row of the running slice's key.
__noinline int record_running_slice(__u32 cpu_index, __u64 time_ns) {
  const struct cpu_state* cpu = get_cpu_state(cpu_index);
  struct entry_cache* cache = get_entry_cache(cpu_index);
  if (!cpu || !cache) return 0;
  struct cache_entry* entry = &cache->entries[cpu->entry_index % CACHE_ENTRY_COUNT];
  struct row_key key = {entry->key};
  struct row* row = get_row(cpu, &key);
  if (!row) return 0;
  move_cached_sums(entry, &row->header);
  add_measured_slice(cpu, row, time_ns, cpu->slice_overhead_ns, cpu->inverse_probability);
  return 0;
}

// Adds the last deltas to the row of CGROUP_ID_CALIBRATION.
__noinline int record_calibration(__u32 cpu_index, __u64 time_ns) {
  const struct cpu_state* cpu = get_cpu_state(cpu_index);
  struct row_key key = {{CGROUP_ID_CALIBRATION}};
  struct row* row = cpu ? get_row(cpu, &key) : NULL;
  if (row) add_measured_slice(cpu, row, time_ns, 0, WEIGHT_ONE);
  return 0;
}

// Adds the last deltas to the row that the given key shares with the running slice's key.
__noinline int record_shared_interval(__u32 cpu_index, __u64 cgroup_id, __u64 rule_mask,
                                      __u64 time_ns, __u64 previous_key_ns) {
  const struct cpu_state* cpu = get_cpu_state(cpu_index);
  const struct entry_cache* cache = get_entry_cache(cpu_index);
  if (!cpu || !cache) return 0;
  struct row_key key = {{cgroup_id, rule_mask},
                        cache->entries[cpu->entry_index % CACHE_ENTRY_COUNT].key};
  struct row* row = get_row(cpu, &key);
  if (!row) return 0;
  add_atomically(&row->header.previous_key_ns, previous_key_ns);
  add_measured_slice(cpu, row, time_ns, 0, WEIGHT_ONE);
  return 0;
}
