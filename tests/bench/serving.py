"""Start-up, scrapes, the status page and exit, at usual and tenfold size; stalled clients."""

import concurrent.futures
import contextlib
import http.client
import multiprocessing
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from support.cgroups import Cgroups
from support.exporter import BUILD, DefaultExporter, Exporter
from support.loads import run_cgroup_churn
from support.measure import PROMETHEUS_HEADERS, ScrapeClient, get_cpu_seconds, get_memory_mib
from support.measure import measure_cpu_per_call, print_upper_bound
from support.stalled_clients import WebSite

SOFTWARE = ("cpu-clock", "page-faults", "cs", "migrations", "minor-faults", "major-faults")
STAGES = ("silent", "partial_request", "second_request", "partial_body", "unread_responses")
STAGES += ("unread_scrape", "wrong_password")
TLS_STAGES = ("partial_hello", "after_hello", *STAGES)
STALLED_COUNT = 1000


def measure_wall_ms(call):
    started = time.perf_counter()
    call()
    return 1e3 * (time.perf_counter() - started)


def measure_interfaces(workloads, processes, events):
    names = ",".join(f"e{i}={SOFTWARE[i % len(SOFTWARE)]}" for i in range(events))
    flags = (f"--event={names}", "--process=a=^churn$", "--process=b=^sleep$", "--sample=cpu-clock")
    with Cgroups() as cgroups, contextlib.ExitStack() as stack:
        run_cgroup_churn(cgroups, workloads, 1, "keep")
        for _ in range(processes):
            sleeper = stack.enter_context(subprocess.Popen(["sleep", "600"]))
            stack.callback(sleeper.kill)
        exporter = stack.enter_context(Exporter(*flags))
        client = ScrapeClient(exporter.port)
        client.get()
        print(f"{workloads} workloads, {processes} processes, {events} events; CPU in ms:")
        print(f"  start-up {1e3 * get_cpu_seconds(exporter.pid):.0f}")
        run_cgroup_churn(cgroups, workloads, 1, "keep")
        assert exporter.scrape().value("hwperf_attribution_workloads") >= workloads
        collectors = ("pmu", "llc", "workload", "process", "library", "accelerator")
        for path in (*(f"/metrics?collect[]={name}" for name in collectors), "/metrics", "/"):
            costs = [
                measure_cpu_per_call(exporter.pid, lambda: client.get(path), 5) for _ in range(7)
            ]
            print(f"  {path} {1e3 * statistics.median(costs):.2f}")
        print_upper_bound("  exit after SIGTERM", measure_wall_ms(exporter.stop), "ms", 1000)


def measure_concurrent_clients():
    with DefaultExporter() as exporter:

        def scrape(_=None):
            return measure_wall_ms(ScrapeClient(exporter.port, keep_alive=False).get)

        with concurrent.futures.ThreadPoolExecutor(100) as pool:
            print_upper_bound(
                "slowest of 100 scrapers at once", max(pool.map(scrape, range(1000))), "ms", 1000
            )


def measure_slowest_request_ms(site, port, stage, source):
    """Requests from 127.0.0.1 while another process opens its connections, and afterwards.

    Returns the longest time, which is infinite if a request fails.
    """
    are_stalled, is_measured = multiprocessing.Event(), multiprocessing.Event()

    def hold_connections():
        with site.stall_clients(port, stage, STALLED_COUNT, source):
            are_stalled.set()
            is_measured.wait()

    def measure_requests():
        return max(
            measure_wall_ms(lambda: site.fetch_body(port, path, PROMETHEUS_HEADERS))
            for path in ("/-/healthy", "/-/ready", "/metrics")
        )

    process = multiprocessing.get_context("fork").Process(target=hold_connections)
    process.start()
    try:
        times_ms = []
        while not are_stalled.wait(0.05):
            assert process.is_alive()
            times_ms.append(measure_requests())
        return max([*times_ms, measure_requests()])
    except (AssertionError, OSError, http.client.HTTPException) as error:
        print(f"  {error!r}")
        return float("inf")
    finally:
        is_measured.set()
        process.join()


def measure_stalled_clients(uses_tls, stages, workloads=0, descriptor_limit=16384):
    print(f"{STALLED_COUNT} stalled clients, TLS {'on' if uses_tls else 'off'},", end=" ")
    print(f"{workloads} workloads, {descriptor_limit} descriptors; the slowest valid request:")
    with tempfile.TemporaryDirectory() as directory, Cgroups() as cgroups:
        site = WebSite(Path(directory), uses_tls)
        prefix = ("prlimit", f"--nofile={descriptor_limit}")
        for stage in stages:
            for client, source in (("another", "127.0.0.2"), ("the same", "127.0.0.1")):
                with DefaultExporter(site.flag, prefix=prefix) as exporter:
                    if workloads:
                        run_cgroup_churn(cgroups, workloads, 1, "keep")
                    site.fetch_body(exporter.port, "/metrics")
                    time_ms = measure_slowest_request_ms(site, exporter.port, stage, source)
                    peak_mib = get_memory_mib(exporter.pid, "VmHWM")
                description = f"  {stage} from {client} address (peak RSS {peak_mib:.0f} MiB)"
                print_upper_bound(description, time_ms, "ms", 1000)


def measure_idle_wake_ups():
    def count_wake_ups():
        tasks = Path(f"/proc/{exporter.pid}/task").glob("*/status")
        statuses = [text for text in map(Path.read_text, tasks) if "civetweb" in text]
        return sum(int(text.split("voluntary_ctxt_switches:")[1].split()[0]) for text in statuses)

    with DefaultExporter() as exporter:
        client = ScrapeClient(exporter.port)
        client.get()
        time.sleep(0.5)
        before = count_wake_ups()
        time.sleep(5)
        print_upper_bound("HTTP threads, idle for 5 s", count_wake_ups() - before, "wake-ups", 0)


if __name__ == "__main__":
    measure_interfaces(200, 200, 6)
    measure_interfaces(2000, 2000, 60)
    measure_concurrent_clients()
    measure_stalled_clients(False, STAGES)
    measure_stalled_clients(True, TLS_STAGES)
    measure_stalled_clients(False, ["unread_scrape"], workloads=2000)
    measure_stalled_clients(True, ["silent", "after_hello"], descriptor_limit=1024)
    measure_idle_wake_ups()
    subprocess.run([BUILD / "tests/bench/serving/many_cpus"], check=True)
