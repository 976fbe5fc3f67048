"""The exporter's memory with many workloads, and with clients that stop reading."""

import contextlib
import os
import socket
import subprocess

import pytest

from support.exporter import SANITIZED, Exporter, Scrape
from support.large_node import (
    CPU_COUNT,
    get_kernel_memory_mib,
    get_process_memory_mib,
    read_chart_resources,
    run_large_node,
)
from support.measure import PROMETHEUS_HEADERS, ScrapeClient, get_memory_mib

CLIENT_COUNT = 40


def create_workloads(cgroups, count, name_length):
    files = [
        cgroups.make_child(f"{index:0{name_length}}") / "cgroup.procs" for index in range(count)
    ]
    script = 'while read -r file; do echo 0 >"$file"; done'
    subprocess.run(["sh", "-c", script], input=b"\n".join(map(os.fsencode, files)) + b"\n")


@pytest.mark.release_only  # A sanitizer's allocator retains freed memory.
def test_the_default_workload_limit_fits_in_48_mib_through_a_reload(cgroups):
    # As many events as the default set has on a machine with a PMU.
    events = ",".join(["cpu-clock", "cs", *(f"e{index}=faults" for index in range(7))])
    with Exporter(f"--event={events}", "--no-collector.llc") as exporter:
        # As long as a namespace, a pod and a container.
        create_workloads(cgroups, 4096, 60)
        client = ScrapeClient(exporter.port)
        for _ in range(3):
            client.get(), client.get()
            exporter.reload()
        assert b"hwperf_attribution_workloads 4096\n" in exporter.request("/metrics").body
        assert get_memory_mib(exporter.pid, "VmHWM") < 48


@pytest.mark.release_only  # A sanitizer's allocator retains freed memory.
def test_a_large_node_fits_in_the_chart_s_memory_request():
    with run_large_node(250) as (exporter, run_pods):
        run_pods()
        scrape = exporter.scrape()
        assert len(scrape.series("hwperf_cpu_e0_total")) == CPU_COUNT
        assert scrape.value("hwperf_attribution_workloads") >= 250
        memory_mib = get_kernel_memory_mib(exporter) + get_process_memory_mib(exporter, "VmRSS")
        assert memory_mib < read_chart_resources()["requests"]["memory"]


def test_stalled_clients_do_not_each_hold_a_body(cgroups):
    events = "--event=cpu-clock,page-faults,minor-faults,major-faults,cs,cpu-migrations"
    with Exporter(events) as exporter, contextlib.ExitStack() as stack:
        create_workloads(cgroups, 2000, 220)
        # This exceeds the socket buffers, so the sending thread blocks.
        body_mib = max(len(exporter.request("/metrics").body) for _ in range(3)) / 2**20
        assert body_mib > 4
        peak_before = get_memory_mib(exporter.pid, "VmHWM")

        clients = [stack.enter_context(socket.socket()) for _ in range(CLIENT_COUNT)]
        for client in clients:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(120)
            client.connect(("127.0.0.1", exporter.port))
            client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            # This replaces the cached body, so that consecutive clients do not share one.
            response = exporter.request("/metrics?collect[]=pmu", headers=PROMETHEUS_HEADERS)
            assert response.status == 200
        for client in clients:
            assert client.recv(12) == b"HTTP/1.1 200"

        assert Scrape(exporter.request("/metrics").body.decode()).value("hwperf_build_info") == 1
        # A sanitizer's allocator retains freed memory.
        assert SANITIZED or get_memory_mib(exporter.pid, "VmHWM") - peak_before < 5 * body_mib
