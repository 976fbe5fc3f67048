"""The CPU cost of sampling fake accelerators, excluding the time inside the fake libraries."""

import contextlib
import statistics
import struct
import subprocess
import time

from support.accelerators import PREFIX, FakeAccelerators, list_worker_pids
from support.exporter import Exporter, wait_until
from support.measure import (
    ScrapeClient,
    print_upper_bound,
    measure_cpu_per_call,
    get_cpu_seconds,
    get_memory_mib,
)

ONLY_ACCELERATOR = ("--collector.disable-defaults", "--collector.accelerator")
DEVICES = 8
SECONDS = 15  # With one scrape, as Prometheus would make.
LIBRARIES = [("nvml", "new"), ("nvml", "old"), ("cndev", "new"), ("cndev", "old")]


@contextlib.contextmanager
def start_sleeping_processes(count):
    with contextlib.ExitStack() as stack:
        pids = []
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen(["sleep", "600"]))
            stack.callback(process.kill)
            pids.append(process.pid)
        yield pids


class MeasuredExporter:
    """An exporter and its workers. The fakes sum their own CPU time in `cpu_time_file`."""

    def __init__(self, name, exporter, cpu_time_file=None):
        self.name, self.exporter, self._cpu_time_file = name, exporter, cpu_time_file
        self.pids = [exporter.pid, *list_worker_pids(exporter)]
        self.client = ScrapeClient(exporter.port, keep_alive=False)

    def get_cpu_seconds(self):
        library_seconds = (
            struct.unpack("d", self._cpu_time_file.read_bytes())[0] if self._cpu_time_file else 0
        )
        return sum(map(get_cpu_seconds, self.pids)) - library_seconds


@contextlib.contextmanager
def run_with_fake_library(backend, generation, pids, *lines):
    loads = [f"load device={i % DEVICES} pid={pid} percent=1 mib=100" for i, pid in enumerate(pids)]
    with FakeAccelerators(DEVICES, [backend], generation) as fakes:
        cpu_time_file = fakes.directory / "cpu_time"
        cpu_time_file.write_bytes(bytes(8))
        fakes.env["HWPERF_FAKE_CPU_TIME_FILE"] = str(cpu_time_file)
        fakes.set_scenario(*loads)
        with fakes.run_exporter(*ONLY_ACCELERATOR, "--accelerator.max-processes=1024") as exporter:
            assert len(exporter.scrape().series(PREFIX + "process_busy_seconds_total")) == len(pids)
            fakes.set_scenario(*loads, *lines)
            yield MeasuredExporter(f"{generation} {backend}", exporter, cpu_time_file)


def measure_cpu_percent(targets):
    time.sleep(12)  # At first every device is polled, and every process looked up often.
    for target in targets:
        target.client.get()
    before = [target.get_cpu_seconds() for target in targets]
    time.sleep(SECONDS)
    for target in targets:
        target.client.get()
    return [100 * (s.get_cpu_seconds() - start) / SECONDS for s, start in zip(targets, before)]


def benchmark_sampling(processes_per_device):
    with start_sleeping_processes(
        DEVICES * processes_per_device
    ) as pids, contextlib.ExitStack() as stack:
        targets = [
            stack.enter_context(run_with_fake_library(*library, pids)) for library in LIBRARIES
        ]
        for target, percent in zip(targets, measure_cpu_percent(targets)):
            description = (
                f"{target.name}, {DEVICES} devices with {processes_per_device} processes each"
            )
            print_upper_bound(
                description, percent, "% of a core", 0.5 * max(1, processes_per_device / 64)
            )
        pid = targets[0].exporter.pid
        scrape = 1e3 * measure_cpu_per_call(pid, targets[0].client.get, 20)
        memory = sum(get_memory_mib(each, "RssAnon") for each in targets[0].pids)
        print(f"  {targets[0].name}: {scrape:.2f} ms of CPU a scrape, {memory:.1f} MiB private")


def measure_high_variance_load(processes_per_device):
    with start_sleeping_processes(DEVICES * processes_per_device) as pids:
        switching = f"load pid={pids[0]} percent=30 period=0.1 duty=0.5"
        with run_with_fake_library("cndev", "old", pids, switching) as target:
            (percent,) = measure_cpu_percent([target])
    return percent


def benchmark_scrape_latency():
    with start_sleeping_processes(DEVICES * 64) as pids:
        for description, line in (("at once", ""), ("after 2 s", "timing call=2")):
            with run_with_fake_library("cndev", "new", pids, line) as target:
                times = []
                for _ in range(100):
                    time.sleep(0.02)
                    start = time.monotonic()
                    target.client.get()
                    times.append(1e3 * (time.monotonic() - start))
            median = statistics.median(times)
            print(
                f"scrape when vendor calls return {description}: {median:.2f} ms, "
                f"at most {max(times):.2f}"
            )


def benchmark_drm_client_scan(count):
    with start_sleeping_processes(count), FakeAccelerators() as fakes:
        device = fakes.directory / "class/drm/card0/device"
        device.mkdir(parents=True)
        (device / "driver").symlink_to("../i915")
        (fakes.directory / "devices").symlink_to("/sys/devices")
        with Exporter(*ONLY_ACCELERATOR, f"--path.sysfs={fakes.directory}") as exporter:
            wait_until(lambda: exporter.scrape().sum(PREFIX + "up"), "the device")
            target = MeasuredExporter("drm", exporter)
            first = 1e3 * target.get_cpu_seconds()
            # PIDs are allocated continuously, as on any busy node.
            with subprocess.Popen(["sh", "-c", "while sleep 0.2; do :; done"]) as churn:
                (percent,) = measure_cpu_percent([target])
                churn.kill()
    print_upper_bound(f"finding DRM clients among {count} processes", percent, "% of a core", 0.5)
    print(f"  start-up with the first search: {first:.0f} ms of CPU")


for processes in (0, 64, 640):
    benchmark_sampling(processes)
print_upper_bound(
    "old cndev, 64 processes each, one switching fast",
    measure_high_variance_load(64),
    "% of a core",
    0.5,
)
max_rate_percent = measure_high_variance_load(1)
print(f"  with one process each, and so at the highest rate: {max_rate_percent:.2f}% of a core")
benchmark_scrape_latency()
for processes in (1000, 10_000):
    benchmark_drm_client_scan(processes)
