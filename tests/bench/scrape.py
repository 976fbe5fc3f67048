"""A scrape's cost versus node_exporter's perf collector, on the same five software events."""

import contextlib
import socket
import statistics
import subprocess
import time

from support.exporter import TOOLS, DefaultExporter, wait_until
from support.measure import (
    ScrapeClient,
    get_cpu_seconds,
    get_memory_mib,
    keep_node_busy,
    measure_cpu_per_call,
    print_comparison,
    print_upper_bound,
)

EVENTS = "--event=page-faults,minor-faults,major-faults,context-switches,cpu-migrations"
CLIENT_OPTIONS = {
    "as Prometheus scrapes (gzip, kept alive)": {},
    "plain text, kept alive": {"headers": {}},
    "plain text, a new connection each time": {"headers": {}, "keep_alive": False},
}


@contextlib.contextmanager
def run_node_exporter():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = "--collector.disable-defaults --collector.perf --web.disable-exporter-metrics"
    command = [TOOLS / "prometheus-node-exporter", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen(command + flags.split(), stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0, "the peer")
            assert b"node_perf_page_faults_total" in ScrapeClient(port, {}).get()
            process.port = port
            yield process
        finally:
            process.terminate()


def compare_exporters(flags, interval_seconds, scrape_count):
    """The CPU time includes whatever each process does between two scrapes."""
    with DefaultExporter(EVENTS, *flags) as exporter, run_node_exporter() as baseline:
        targets = (exporter, baseline)
        for name, options in CLIENT_OPTIONS.items():
            clients = [ScrapeClient(target.port, **options) for target in targets]

            def measure_milliseconds(target, client):
                def scrape():
                    if interval_seconds:
                        time.sleep(interval_seconds)
                    client.get()

                client.get()
                return 1e3 * measure_cpu_per_call(target.pid, scrape, scrape_count)

            rounds = [[*map(measure_milliseconds, targets, clients)] for _ in range(5)]
            medians = map(statistics.median, zip(*rounds))
            print_comparison(f"  CPU per scrape, {name}", *medians, "ms", 0.5)
        memory_mib = (get_memory_mib(target.pid, "RssAnon") for target in targets)
        print_comparison("  private memory", *memory_mib, "MiB", 0.5)


with keep_node_busy():
    # The interval is just above the default --collect.min-interval, so no response is cached.
    print("Default flags, on a busy node:")
    compare_exporters([], 0.11, 12)
print("Back to back on a quiet node, with --collect.min-interval=0:")
compare_exporters(["--collect.min-interval=0"], 0, 400)
print("The same with the pmu collector alone:")
compare_exporters(
    ["--collect.min-interval=0", "--collector.disable-defaults", "--collector.pmu"], 0, 400
)

with keep_node_busy(), DefaultExporter() as exporter:
    time.sleep(1)
    idle = measure_cpu_per_call(exporter.pid, lambda: time.sleep(10), 1) / 10
    print_upper_bound("not scraped, on a busy node", 100 * idle, "% of a core", 0.05)
    print(f"start-up: {1e3 * (get_cpu_seconds(exporter.pid) - 10 * idle):.1f} ms of CPU")
