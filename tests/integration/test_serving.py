"""The exporter from start to exit: real counters, logs, and diagnostics for unavailable events."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from support.exporter import (
    BINARY,
    FIXTURES,
    Exporter,
    Scrape,
    check_with_promtool,
    run_binary,
)
from support.loads import LAST_CPU, run_load
from support.measure import ScrapeClient
from support.prometheus import Prometheus, make_static_job

CLOCK = "hwperf_cpu_clock_seconds_total"
FAULTS = "hwperf_cpu_page_faults_total"


@pytest.mark.release_only  # It waits for Prometheus.
def test_prometheus_returns_a_childs_page_faults(cgroups):
    with Exporter() as exporter, Prometheus(
        [make_static_job("hwperf", exporter.port)]
    ) as prometheus:
        before = exporter.scrape()
        run_load("cpu", LAST_CPU, "join", cgroups.make_child("a"), "faults", 300_000)
        after = exporter.scrape()
        selector = f'hwperf_workload_page_faults_total{{cgroup="{cgroups.get_label("a")}"}}'
        prometheus.wait_for(f"{selector} >= 297000 <= 303000")
        on_cpu = prometheus.query(f'{FAULTS}{{cpu="{LAST_CPU}"}}')[0][1]
    assert on_cpu >= after.value(FAULTS, cpu=str(LAST_CPU)) >= 300_000
    # Subtract the faults of all other workloads.
    family = "hwperf_workload_page_faults_total"
    other_faults = (
        after.sum(family) - after.value(family, cgroup=cgroups.get_label("a")) - before.sum(family)
    )
    assert after.sum(FAULTS) - before.sum(FAULTS) - other_faults == approx(300_000, rel=0.01)
    check_with_promtool(after.text)


def test_exactly_the_selected_events_are_opened_on_the_selected_cpus(root):
    flags = ("--event=page-faults", "--event=switches=cs", f"--cpus={LAST_CPU}")
    with Exporter("--collector.disable-defaults", "--collector.pmu", *flags) as exporter:
        scrape = exporter.scrape()
        links = [
            os.readlink(fd) for fd in Path(f"/proc/{exporter.pid}/fd").iterdir() if fd.exists()
        ]
    families = {name for name in scrape.families if name.startswith("hwperf_cpu_")}
    assert families == {FAULTS, "hwperf_cpu_switches_total"}
    assert [labels for labels, _ in scrape.series(FAULTS)] == [{"cpu": str(LAST_CPU)}]
    assert links.count("anon_inode:[perf_event]") == 2


def test_an_event_has_a_value_or_a_reason_and_never_both(root):
    with Exporter() as exporter:
        scrape = exporter.scrape()
    statuses = scrape.series("hwperf_event_available")
    assert len(statuses) == 9
    for labels, available in statuses:
        assert (labels["reason"] == "ok") == available
        for scope in ("cpu", "workload"):
            assert (f"hwperf_{scope}_{labels['event']}_total" in scrape.families) == available


def test_scrapes_within_min_interval_reuse_one_collection(root):
    with Exporter("--collect.min-interval=1h") as exporter:
        first = exporter.scrape()
        run_load("faults", 1000)
        assert exporter.scrape().text == first.text


@pytest.mark.requires("paranoid_above_0")
def test_without_privileges_it_serves_and_logs_each_cause_once(root):
    nobody = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        with Exporter(prefix=nobody, binary=shutil.copy(BINARY, directory)) as exporter:
            scrape = exporter.scrape()
            pages = [exporter.request("/").body.decode() for _ in range(3)]
            log = exporter.log
    assert scrape.value("hwperf_event_available", event="page_faults") == 0
    assert FAULTS not in scrape.families
    assert "CAP_PERFMON" in pages[0]
    assert sum("page_faults" in line for line in log.splitlines()) == 1


def test_json_logs_and_levels():
    assert "cylces" in json.loads(run_binary("--log.format=json", "--event=cylces").stderr)["error"]
    with Exporter("--log.format=json", "--log.level=INFO") as exporter:
        pass
    lines = [json.loads(line) for line in exporter.log.splitlines()]
    assert all({"time", "level", "msg"} <= line.keys() for line in lines)
    assert all(re.fullmatch(r"\d{4}(-\d\d){2}T[\d:]{8}\.\d{3}Z", line["time"]) for line in lines)
    assert [line["msg"] for line in lines if line["level"] == "info"] == ["listening", "exiting"]


@pytest.mark.parametrize("exit_signal", [signal.SIGTERM, signal.SIGINT])
def test_an_open_connection_does_not_delay_the_exit(exit_signal):
    with Exporter() as exporter, socket.create_connection(("127.0.0.1", exporter.port)):
        exporter.process.send_signal(exit_signal)
        assert exporter.process.wait(4) == 0


@pytest.mark.release_only  # A sanitizer and libfaketime both intercept the clock.
def test_a_step_of_the_wall_clock_changes_no_count(root):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    with tempfile.NamedTemporaryFile("w") as offset:
        Path(offset.name).write_text("+0")
        environment = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": offset.name,
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        }
        with Exporter(env=environment) as exporter:
            earlier = exporter.scrape()
            for step in ("+2d", "-3d"):
                Path(offset.name).write_text(step)
                later = exporter.scrape()
                later.assert_not_below(earlier)
                assert later.sum("hwperf_scrape_collector_success") == 4
                assert earlier.sum(CLOCK) < later.sum(CLOCK) < 3600
                earlier = later
    days = {line[5:15] for line in exporter.log.splitlines()}
    assert len(days) > 1, "the clock was not stepped"


def test_a_scrape_succeeds_with_too_few_descriptors_for_the_counters(root):
    events = ",".join(f"f{i}=page-faults" for i in range(60))
    with Exporter(f"--event={events}", prefix=("prlimit", "--nofile=64:64")) as exporter:
        first = exporter.scrape()
        second = exporter.scrape()
    second.assert_not_below(first)
    missing = second.series("hwperf_event_available", reason="descriptors")
    assert missing
    # A workload's sum over only some of the CPUs would be too low.
    assert not any(
        f"hwperf_workload_{labels['event']}_total" in second.families for labels, _ in missing
    )


@pytest.mark.release_only  # UBSan needs a descriptor of its own to check an object.
def test_it_recovers_from_descriptor_exhaustion(cgroups):
    with Exporter() as exporter:
        client = ScrapeClient(exporter.port, {})
        before = Scrape(client.get().decode())
        limits = resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        with socket.create_connection(("127.0.0.1", exporter.port)):
            run_load("join", cgroups.make_child("a"), "faults", 20_000)
            during = Scrape(client.get().decode())
            resource.prlimit(exporter.pid, resource.RLIMIT_NOFILE, limits)
        after = exporter.scrape()
    during.assert_not_below(before)
    after.assert_not_below(during)
    faults = after.value("hwperf_workload_page_faults_total", cgroup=cgroups.get_label("a"))
    assert faults == approx(20_000, rel=0.01)


@pytest.mark.parametrize(
    "argument, message",
    [
        ("--event=instrucions", "Did you mean instructions"),
        ("--evnet=cycles", "Did you mean --event"),
        ("docter", "Did you mean doctor"),
        ("--cpus=3-1", "--cpus: "),
        ("--cpus=8000", "names no online CPU"),
        ("--collect.min-interval=5", "with a unit"),
        ("--web.listen-address=10977", "is not an address"),
        ("--config.file=/nowhere", "cannot read /nowhere"),
    ],
)
def test_an_invalid_argument_has_a_specific_error(argument, message):
    result = run_binary(argument)
    assert result.returncode == 1 and message in result.stderr


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        result = run_binary("--version", capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1 and "No space left" in result.stderr


def test_doctor_reports_every_default_collector(root):
    diagnostics = json.loads(run_binary("doctor", "--json").stdout)["findings"]
    sections = {entry["section"] for entry in diagnostics}
    assert {"machine", "privileges", "collector pmu", "collector workload"} <= sections
    assert all(entry["remedy"] for entry in diagnostics if entry["state"] == "missing")
    assert "page_faults" in run_binary("doctor").stdout


def test_the_golden_scrape_passes_promtool():
    check_with_promtool((FIXTURES / "alder_lake.prom").read_text())
