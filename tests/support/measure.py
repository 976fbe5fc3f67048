"""Measures a process's resource usage, and prints benchmark results."""

import collections
import contextlib
import ctypes
import http.client
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

from support import load_shapes
from support.cgroups import Cgroups
from support.scenario import Scenario


@contextlib.contextmanager
def keep_node_busy():
    """Twelve workloads that take a CPU over the default budget, and a batch job beside them."""
    with Cgroups() as cgroups, Scenario(cgroups) as scenario:
        load_shapes.add_unpinned(scenario)
        scenario.send_signal(signal.SIGCONT)
        yield


def get_cpu_seconds(pid):
    """The process's CPU time over all its threads, to the nanosecond."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def get_memory_mib(pid, field):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status)[1]) / 1024


def count_descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


PROMETHEUS_HEADERS = {"Accept-Encoding": "gzip", "X-Prometheus-Scrape-Timeout-Seconds": "10"}


class ScrapeClient:
    """Scrapes as Prometheus does: over one connection, accepting gzip."""

    def __init__(self, port, headers=None, keep_alive=True):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = PROMETHEUS_HEADERS if headers is None else headers
        self._keep_alive = keep_alive

    def get(self, path="/metrics"):
        self._connection.request("GET", path, headers=self._headers)
        response = self._connection.getresponse()
        body = response.read()
        assert response.status == 200, body
        if not self._keep_alive:
            self._connection.close()
        return body


def measure_cpu_per_call(pid, call, call_count):
    before = get_cpu_seconds(pid)
    for _ in range(call_count):
        call()
    return (get_cpu_seconds(pid) - before) / call_count


TimedRun = collections.namedtuple("TimedRun", "wall cpu output")


def run_timed_command(*command):
    """Runs a command to completion. The CPU time includes its children's."""
    before, start_time = get_children_cpu_seconds(), time.perf_counter()
    result = subprocess.run([*map(str, command)], capture_output=True, text=True)
    wall = time.perf_counter() - start_time
    assert result.returncode == 0, result.stderr
    return TimedRun(wall, get_children_cpu_seconds() - before, result.stdout)


def get_children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_comparison(description, actual, baseline, unit, target):
    ratio = actual / baseline
    outcome = "met" if ratio <= target else "MISSED"
    values = f"{actual:.4g} {unit} against {baseline:.4g}"
    print(f"{description}: {values}; ratio {ratio:.3f}, {target} {outcome}")


def print_upper_bound(description, value, unit, target):
    outcome = "met" if value <= target else "MISSED"
    print(f"{description}: {value:.4g} {unit}; at most {target} {outcome}")
