"""Constant scraping of a node over its budget, while cgroups, processes and jobs come and go.

It runs for 20 minutes, or for HWPERF_SOAK_MINUTES.
"""

import os
import random
import signal
import statistics
import time

from support.accelerators import FakeAccelerators, assert_busy_time_sums, list_worker_pids
from support.cgroups import Cgroups
from support.exporter import check_with_promtool
from support.loads import run_load, run_ping_pong
from support.measure import print_upper_bound, count_descriptors, get_memory_mib, keep_node_busy
from support.workloads import scrape_and_check_sums

MINUTES = float(os.environ.get("HWPERF_SOAK_MINUTES", 20))
# Short, so that series expire many times over.
FLAGS = (
    "--workload.retention=10s --accelerator.retention=5s --process=loads=^load$ --sample=cpu-clock"
)

generator = random.Random(1)
footprints = []
with keep_node_busy(), Cgroups() as cgroups, FakeAccelerators() as fakes, fakes.run_exporter(
    *FLAGS.split()
) as exporter:
    jobs = []
    earlier = exporter.scrape()
    end = time.monotonic() + 60 * MINUTES
    while time.monotonic() < end:
        iteration = len(footprints)
        directory = cgroups.make_child(f"short-{iteration}")
        run_load("join", directory, "child", "faults", 200)
        directory.rmdir()
        if iteration % 5 == 0:
            jobs.append(
                fakes.start_job(percent=generator.randrange(1, 12), device=generator.randrange(2))
            )
        if len(jobs) > 8:
            fakes.end_job(jobs.pop(generator.randrange(len(jobs))))
        if iteration % 300 == 100:
            run_ping_pong(1, (cgroups.make_child("a"), 1, 0), (cgroups.make_child("b"), 0, 1000))
        if iteration % 500 == 250:
            exporter.process.send_signal(signal.SIGHUP)

        scrape = scrape_and_check_sums(exporter)
        scrape.assert_not_below(earlier, may_expire="_(workload|process|library)_")
        assert_busy_time_sums(scrape)
        assert all(success for _, success in scrape.series("hwperf_scrape_collector_success"))
        if iteration % 50 == 0:
            check_with_promtool(scrape.text)
        earlier = scrape
        pids = [exporter.pid, *list_worker_pids(exporter)]
        memory = sum(get_memory_mib(pid, "RssAnon") for pid in pids)
        footprints.append((memory, sum(map(count_descriptors, pids)), scrape.text.count("\n")))
        time.sleep(0.1)

estimated_seconds = scrape.value("hwperf_attribution_estimated_seconds_total")
assert estimated_seconds > 6 * MINUTES, "the node was not over the budget"
print(f"{estimated_seconds:.0f} s of CPU time had estimated counts")
quarter = len(footprints) // 4
print(f"{len(footprints)} valid scrapes in {MINUTES:g} minutes. Medians of each quarter:")
medians = []
for start in range(0, 4 * quarter, quarter):
    medians.append([*map(statistics.median, zip(*footprints[start : start + quarter]))])
    print("  {:.2f} MiB private, {:.0f} descriptors, {:.0f} lines".format(*medians[-1]))
print_upper_bound(
    "memory gained since the second quarter", medians[3][0] - medians[1][0], "MiB", 0.5
)
print_upper_bound("descriptors gained", medians[3][1] - medians[1][1], "", 0)
