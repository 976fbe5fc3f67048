"""Runs loads in cgroups, and compares the exporter's counts with the kernel's own for each task."""

import collections
import itertools
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

from support.exporter import LOADS
from support.loads import LAST_CPU, run_load
from support.workloads import assert_sums_match

EXACT_EVENTS = ("clock_seconds", "context_switches", "runqueue_wait_seconds")


def read_task_counts(pid):
    stat = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    run_ns, wait_ns, _ = map(int, Path(f"/proc/{pid}/schedstat").read_text().split())
    switches = re.findall(r"ctxt_switches:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return {
        "page_faults": int(stat[7]) + int(stat[9]),
        "clock_seconds": run_ns / 1e9,
        "context_switches": sum(map(int, switches)),
        "runqueue_wait_seconds": wait_ns / 1e9,
    }


class Scenario:
    """Loads of tests/loads/attribution/traffic.cpp, by cgroup name. Use it in a `with` block."""

    def __init__(self, cgroups):
        self._cgroups = cgroups
        self._processes = []
        self.expected = collections.defaultdict(collections.Counter)
        self.during = time.sleep

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for _, process in self._processes:
            process.kill()
        for _, process in self._processes:
            process.wait()

    def add_load(self, name, steps, cpu=LAST_CPU, program=LOADS / "attribution/traffic", **options):
        """`cpu=None` leaves the load to the scheduler."""
        process = subprocess.Popen([program, *steps.split()], **options)
        self._processes.append((name, process))
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        (self._cgroups.make_child(name) / "cgroup.procs").write_text(str(process.pid))
        if cpu is not None:
            os.sched_setaffinity(process.pid, {cpu})

    def add_service(self, name, request_rate, batch_size, server_steps="", cpu=LAST_CPU):
        """A server, and in the cgroup `name`-client a client that sends it requests in batches."""
        client_steps = f"poisson {batch_size / request_rate} times {batch_size} send receive"
        server, client = socket.socketpair()
        with server, client:
            self.add_load(
                name, f"receive {server_steps} end send", cpu, stdin=server, stdout=server
            )
            self.add_load(f"{name}-client", client_steps, cpu, stdin=client, stdout=client)

    def run_short_jobs(self, seconds, fault_count=3000):
        """Five a second, each in a cgroup that is removed at once."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            name = f"job-{len(self.expected)}"
            directory = self._cgroups.make_child(name)
            run_load("cpu", LAST_CPU, "join", directory, "faults", fault_count)
            directory.rmdir()
            self.expected[name]["page_faults"] = fault_count
            time.sleep(0.2)

    def migrate_loads(self, seconds):
        """Moves all loads to another CPU every 10 ms, whether they run or wait."""
        deadline = time.monotonic() + seconds
        for cpu in itertools.cycle(os.sched_getaffinity(0)):
            if time.monotonic() > deadline:
                return
            for _, process in self._processes:
                os.sched_setaffinity(process.pid, {cpu})
            time.sleep(0.01)

    def measure(self, exporter, seconds, scrape_interval=15):
        initial_counts = [read_task_counts(process.pid) for _, process in self._processes]
        self.before = exporter.scrape()
        self.send_signal(signal.SIGCONT)
        for elapsed in range(0, seconds, scrape_interval):
            if elapsed:
                exporter.scrape()
            self.during(min(scrape_interval, seconds - elapsed))
        self.send_signal(signal.SIGSTOP)
        for _, process in self._processes:
            os.waitpid(process.pid, os.WUNTRACED)
        # The parent is told of a stop just before the task leaves the CPU.
        time.sleep(0.1)
        for (name, process), initial in zip(self._processes, initial_counts):
            for event, count in read_task_counts(process.pid).items():
                self.expected[name][event] += count - initial[event]
        self.after = exporter.scrape()
        assert_sums_match(self.after)

    def send_signal(self, number):
        for _, process in self._processes:
            process.send_signal(number)

    def get_increase(self, family, **labels):
        return self.after.sum(family, **labels) - self.before.sum(family, **labels)

    def get_actual(self, name, event):
        return self.get_increase(
            f"hwperf_workload_{event}_total", cgroup=self._cgroups.get_label(name)
        )

    def causes_event(self, name, event):
        """The kernel gives any task a stray page fault at times, as when it migrates a page."""
        return self.expected[name][event] > (20 if event == "page_faults" else 0)

    def get_errors(self, event, prefix=""):
        """Relative errors by name, for the workloads that cause the event."""
        return {
            name: abs(self.get_actual(name, event) / counts[event] - 1)
            for name, counts in self.expected.items()
            if name.startswith(prefix) and self.causes_event(name, event)
        }

    def get_false_count(self, event):
        """What was billed to the other workloads, beyond their stray counts."""
        return sum(
            max(0, self.get_actual(name, event) - counts[event])
            for name, counts in self.expected.items()
            if not self.causes_event(name, event)
        )
