"""The chart's requests and limits, beside the use on a busy node with 192 CPUs and eight GPUs."""

import time

from support.accelerators import list_worker_pids
from support.large_node import (
    get_kernel_memory_mib,
    get_process_memory_mib,
    read_chart_resources,
    run_large_node,
)
from support.measure import ScrapeClient, get_cpu_seconds, keep_node_busy, print_upper_bound

SCRAPE_INTERVAL_SECONDS = 15

resources = read_chart_resources()
for pod_count in (250, 2500):
    with keep_node_busy(), run_large_node(pod_count) as (exporter, run_pods):
        client = ScrapeClient(exporter.port)
        run_pods()
        client.get()
        pids = [exporter.pid, *list_worker_pids(exporter)]
        initial_seconds, start_time = sum(map(get_cpu_seconds, pids)), time.monotonic()
        for _ in range(2):
            run_pods()
            time.sleep(SCRAPE_INTERVAL_SECONDS)
            client.get()
        cpu_seconds = sum(map(get_cpu_seconds, pids)) - initial_seconds
        print(f"{pod_count} pods; start-up took {initial_seconds:.2f} s of CPU")
        millicores = 1e3 * cpu_seconds / (time.monotonic() - start_time)
        print_upper_bound("  CPU", millicores, "m", resources["requests"]["cpu"])
        kernel_mib = get_kernel_memory_mib(exporter)
        memory_mib = kernel_mib + get_process_memory_mib(exporter, "VmRSS")
        print_upper_bound("  memory", memory_mib, "MiB", resources["requests"]["memory"])
        exporter.reload()
        # A reload holds two sets of counters and maps.
        peak_mib = 2 * kernel_mib + get_process_memory_mib(exporter, "VmHWM")
        print_upper_bound("  peak memory", peak_mib, "MiB", resources["limits"]["memory"])
        print(f"  of the memory, {kernel_mib:.1f} MiB are the kernel's")
