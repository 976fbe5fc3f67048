"""Each workload's relative error on a busy CPU, against the kernel's counts for its tasks.

HWPERF_ACCURACY_MINUTES sets the length of the runs with a twentieth of the budget; default 5.
"""

import os
import statistics

from support import load_shapes
from support.cgroups import Cgroups
from support.exporter import DefaultExporter
from support.scenario import EXACT_EVENTS, Scenario

SHAPES = (
    "rare_event small_workloads short_jobs services preempted_bursts heavy_tail phases unpinned "
    "many_cgroups mid_rate"
).split()
SWITCHES = "hwperf_cpu_context_switches_total"
LONG_RUN_SECONDS = round(60 * float(os.environ.get("HWPERF_ACCURACY_MINUTES", 5)))


def report_errors(shape, seconds, *flags):
    with Cgroups() as cgroups, Scenario(cgroups) as scenario:
        getattr(load_shapes, f"add_{shape}")(scenario)
        with DefaultExporter(*flags) as exporter:
            scenario.measure(exporter, seconds)
    cpu = max(
        (labels["cpu"] for labels, _ in scenario.after.series(SWITCHES)),
        key=lambda cpu: scenario.get_increase(SWITCHES, cpu=cpu),
    )
    switches, measured, estimated, cost = (
        scenario.get_increase(f"hwperf_{family}_total", cpu=cpu)
        for family in (
            "cpu_context_switches",
            *(f"attribution_{part}_seconds" for part in ("measured", "estimated", "cost")),
        )
    )
    errors = scenario.get_errors("page_faults")
    worst = max(errors, key=errors.get)
    exact_errors = (max(scenario.get_errors(event).values()) for event in EXACT_EVENTS)
    print(
        f"{shape}: {switches / seconds:.0f} switches/s, {estimated / (measured + estimated):.0%} "
        f"estimated, cost {cost / (measured + estimated):.2%}\n"
        f"  page faults: median {statistics.median(errors.values()):.2%}, worst {errors[worst]:.2%}"
        f" ({worst}); {scenario.get_false_count('page_faults'):.0f} billed to workloads with none, "
        f"{scenario.get_increase('hwperf_workload_page_faults_total', cgroup='other'):.0f} to other"
        "\n  worst CPU time {:.2%}, switches {:.2%}, run-queue wait {:.2%}".format(*exact_errors),
        flush=True,
    )


if __name__ == "__main__":
    print("Default flags, 15 s:")
    for name in SHAPES:
        report_errors(name, 15)
    print(f"A twentieth of the budget, {LONG_RUN_SECONDS} s:")
    report_errors("preempted_bursts", LONG_RUN_SECONDS, "--workload.cost-budget=0.025%")
