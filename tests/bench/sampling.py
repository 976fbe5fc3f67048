"""The CPU time of report and the library collector, compared with perf record plus perf report.

Each tool's CPU time is that of its own process. All have the same interrupt cost.
"""

import contextlib
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.exporter import BINARY, Exporter
from support.loads import Load
from support.measure import (
    ScrapeClient,
    print_comparison,
    measure_cpu_per_call,
    get_cpu_seconds,
    get_memory_mib,
    run_timed_command,
)
from support.profiling import ONE_QUARTER, PERF_RECORD, THREE_QUARTERS, TWO_LIBRARIES

PERIOD_NS = 100_000
SAMPLE = f"--sample=cpu-clock:{PERIOD_NS}"
SECONDS = 2
MIN_SECONDS = 0.001


def run_report(seconds):
    """Like run_collector and run_perf, returns CPU seconds and samples."""
    result = run_timed_command(BINARY, "report", "--json", SAMPLE, f"--duration={seconds}s")
    return result.cpu, json.loads(result.output)["events"][0]["samples"]


def run_collector(seconds):
    with Exporter("--collector.disable-defaults", SAMPLE) as exporter:
        time.sleep(seconds)
        samples = exporter.scrape().value("hwperf_sampling_samples_total")
        return get_cpu_seconds(exporter.pid), samples


def run_perf(seconds):
    with tempfile.TemporaryDirectory() as directory:
        data = Path(directory, "data")
        record = run_timed_command(*PERF_RECORD, data, "-a", "-c", PERIOD_NS, "sleep", seconds)
        table = run_timed_command("perf", "report", "-i", data, "--stdio", "-n", "--sort=comm,dso")
    return record.cpu + table.cpu, sum(map(int, re.findall(r"% +(\d+) ", table.output)))


def compare_tools(description, measure, unit):
    rounds = [
        [measure(run_tool) for run_tool in (run_report, run_collector, run_perf)] for _ in range(3)
    ]
    *actual, baseline = map(statistics.median, zip(*rounds))
    for name, value in zip(("report", "collector"), actual):
        print_comparison(f"  {description}, {name}", value, baseline, unit, 0.5)


def measure_startup_ms(run_tool):
    return 1e3 * run_tool(MIN_SECONDS)[0]


def measure_ns_per_sample(run_tool):
    cpu, samples = run_tool(SECONDS)
    return 1e9 * cpu / samples


def measure_marginal_ns_per_sample(run_tool):
    (cpu, samples), (start_cpu, start_samples) = run_tool(5 * SECONDS), run_tool(MIN_SECONDS)
    return 1e9 * (cpu - start_cpu) / (samples - start_samples)


@contextlib.contextmanager
def start_paused_programs(processes, mappings):
    """Each has a name of its own, and does a little work when it is resumed."""
    with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as running:
        for name in (TWO_LIBRARIES.name, THREE_QUARTERS, ONE_QUARTER):
            shutil.copy(TWO_LIBRARIES.with_name(name), directory)
        loads = []
        for number in range(processes):
            program = Path(directory, f"program{number}")
            os.link(Path(directory, TWO_LIBRARIES.name), program)
            steps = f"hold {mappings} print ready wait faults 8 print done wait"
            loads.append(running.enter_context(Load(*steps.split(), program=program)))
            loads[-1].read_line()
        yield loads


def print_scrape_cost(loads):
    with Exporter("--collector.disable-defaults", "--sample=page-faults:1") as exporter:
        for load in loads:
            load.resume()
            load.read_line()
        milliseconds = 1e3 * measure_cpu_per_call(
            exporter.pid, ScrapeClient(exporter.port).get, 200
        )
        private = get_memory_mib(exporter.pid, "RssAnon")
    print(f"  a scrape after all have run: {milliseconds:.2f} ms of CPU; {private:.1f} MiB private")


for processes, mappings in ((100, 50), (1000, 50), (100, 500)):
    print(f"Beside {processes} more processes with {mappings} more pieces of code each:")
    with start_paused_programs(processes, mappings) as loads:
        compare_tools("CPU to start", measure_startup_ms, "ms")
        with Load("hold", 10 * mappings, "spin", 600, program=TWO_LIBRARIES):
            compare_tools("CPU per sample of a busy process", measure_ns_per_sample, "ns")
        print_scrape_cost(loads)

print("Leaving out the start, which is most of perf's cost in a short run:")
with Load("spin", 600, program=TWO_LIBRARIES):
    compare_tools("CPU per further sample", measure_marginal_ns_per_sample, "ns")

print("Beside a shell that starts short programs as fast as it can:")
with subprocess.Popen(["sh", "-c", "while :; do /bin/true; done"]) as shell:
    try:
        compare_tools("CPU per sample", measure_ns_per_sample, "ns")
    finally:
        shell.kill()

with Exporter("--collector.disable-defaults", "--sample=cpu-clock") as exporter:
    with Load("spin", 600):
        cpu_ratio = measure_cpu_per_call(exporter.pid, lambda: time.sleep(5), 1) / 5
print(f"The collector at its default rate, with one CPU busy: {100 * cpu_ratio:.3f}% of a core")
