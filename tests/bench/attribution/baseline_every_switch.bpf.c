// A baseline: Rezolus's mechanism, which reads each counter at every sched_switch and adds the
// difference to a cgroup's cell in an array.
#include <linux/bpf.h>
// linux/bpf.h must come first.
#include <bpf/bpf_helpers.h>

#include "core/attribution/bpf/kernel_types.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum { EVENTS = 6, CPUS = 512, CGROUPS = 4096 };

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
  __uint(max_entries, (CPUS * EVENTS));
} counters SEC(".maps");

__u64 last[CPUS][EVENTS];
__u64 totals[CGROUPS][EVENTS];

SEC("tp_btf/sched_switch")
int on_switch(__u64* arguments) {
  const struct task_struct* leaving = (struct task_struct*)arguments[1];
  const __u64 cgroup = leaving->cgroups->dfl_cgrp->kn->id % CGROUPS;
  const __u64 cpu = bpf_get_smp_processor_id() % CPUS;
  for (int event = 0; event < EVENTS; ++event) {
    struct bpf_perf_event_value now;
    if (bpf_perf_event_read_value(&counters, cpu * EVENTS + event, &now, sizeof now)) continue;
    __sync_fetch_and_add(&totals[cgroup][event], now.counter - last[cpu][event]);
    last[cpu][event] = now.counter;
  }
  return 0;
}
