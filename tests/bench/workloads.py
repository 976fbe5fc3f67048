"""A scrape of many workloads, beside a stock prometheus-cpp Exposer with the same series."""

import contextlib
import json
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.cgroups import Cgroups
from support import load_shapes
from support.exporter import BUILD, DefaultExporter
from support.loads import run_cgroup_churn
from support.pods import make_pods, run_in_pods
from support.scenario import Scenario
from support.measure import (
    ScrapeClient,
    print_upper_bound,
    print_comparison,
    measure_cpu_per_call,
    count_descriptors,
    get_memory_mib,
    keep_node_busy,
)

EVENTS = "--event=cpu-clock,page-faults,minor-faults,major-faults,context-switches,cpu-migrations"


@contextlib.contextmanager
def run_stock_exposer(scrape):
    with subprocess.Popen(
        [BUILD / "tests/bench/attribution/baseline_exposer"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as exposer:
        print(json.dumps(scrape.families), file=exposer.stdin, flush=True)
        yield exposer.pid, ScrapeClient(int(exposer.stdout.readline()), keep_alive=False)


def measure_scrape(count, has_pods, *flags):
    with contextlib.ExitStack() as stack:
        stack.enter_context(keep_node_busy())
        cgroups = stack.enter_context(Cgroups())
        directory = cgroups.make_child("home").parent
        if has_pods:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            make_pods(cgroups, directory, count)
            flags += (f"--path.container-logs={directory}/logs",)
        exporter = stack.enter_context(DefaultExporter(EVENTS, *flags))
        client = ScrapeClient(exporter.port)
        client.get()
        initial_fd_count = count_descriptors(exporter.pid)

        # Every workload runs before each side's scrape, so both start with cold caches.
        def measure_seconds(pid, client):
            def run_round():
                run_in_pods(directory, count)
                client.get()

            time.sleep(0.1)
            return measure_cpu_per_call(pid, run_round, 1)

        measure_seconds(exporter.pid, client)
        assert count_descriptors(exporter.pid) == initial_fd_count
        scrape = exporter.scrape()
        assert scrape.value("hwperf_attribution_workloads") >= count
        with run_stock_exposer(scrape) as peer:
            rounds = [
                (measure_seconds(exporter.pid, client), measure_seconds(*peer)) for _ in range(15)
            ]
        actual, baseline = (1e3 * statistics.median(times) for times in zip(*rounds))
        kind = "pods" if has_pods else "cgroups"
        print(f"{count} {kind}: {1e3 * actual / count:.1f} us of CPU for each, and no descriptor")
        print_comparison("  CPU per scrape", actual, baseline, "ms", 0.1)
        print_upper_bound(
            "  resident", get_memory_mib(exporter.pid, "VmRSS"), "MiB", 20 * count // 1000
        )


def compare_budgets_on_a_busy_cpu(count):
    """All of each exporter's CPU time from one scrape to the next, on a CPU over its budget."""
    with contextlib.ExitStack() as stack:
        cgroups = stack.enter_context(Cgroups())
        scenario = stack.enter_context(Scenario(cgroups))
        load_shapes.add_storm(scenario)
        exporters = [
            stack.enter_context(DefaultExporter(*flags))
            for flags in ([], ["--workload.cost-budget=off"])
        ]
        scenario.send_signal(signal.SIGCONT)

        def get_round_seconds(exporter):
            def run_round():
                run_cgroup_churn(cgroups, count, 3, "keep")
                time.sleep(0.5)
                ScrapeClient(exporter.port).get()

            return measure_cpu_per_call(exporter.pid, run_round, 1)

        rounds = [[*map(get_round_seconds, exporters)] for _ in range(15)]
        assert exporters[0].scrape().sum("hwperf_attribution_estimated_seconds_total") > 5
    default, unlimited = (1e3 * statistics.median(times) for times in zip(*rounds))
    print_comparison(
        f"{count} workloads and a busy CPU, default against no budget",
        default,
        unlimited,
        "ms",
        1.5,
    )


def measure_churn():
    with Cgroups() as cgroups, DefaultExporter() as exporter:
        for _ in range(2):
            run_cgroup_churn(cgroups, 50_000, 3, "remove")
            time.sleep(1.5)
            scrape = exporter.scrape()
            total = scrape.sum("hwperf_workload_page_faults_total")
            total += scrape.value("hwperf_attribution_expired_total", event="page_faults")
            print(
                f"50,000 cgroups made and removed: {get_memory_mib(exporter.pid, 'VmRSS'):.1f} MiB,"
                f" {scrape.value('hwperf_attribution_workloads'):.0f} workloads, their sum"
                f" {total / scrape.sum('hwperf_cpu_page_faults_total'):.5f} of the node's"
            )


measure_scrape(1000, True)
measure_scrape(1000, False)
measure_scrape(10000, True, "--workload.limit=20000")
compare_budgets_on_a_busy_cpu(1000)
measure_churn()
