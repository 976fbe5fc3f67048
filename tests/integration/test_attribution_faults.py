"""Attribution that cannot start, and the memory of its BPF maps."""

import os
import re
from pathlib import Path

import pytest
from pytest import approx

from support.cgroups import MOUNT
from support.exporter import BUILD, DefaultExporter, run_binary, wait_until
from support.loads import Load, run_load
from support.workloads import scrape_and_check_sums

AVAILABLE = "hwperf_attribution_available"
FAULTS = "hwperf_workload_page_faults_total"


@pytest.fixture
def fault_file(tmp_path):
    return tmp_path / "fail"


@pytest.fixture
def failing_bpf(fault_file):
    """An environment in which no BPF map can be created while fault_file exists."""
    return {
        "LD_PRELOAD": str(BUILD / "tests/fakes/bpf/libfailing_bpf.so"),
        "FAILING_BPF_FILE": str(fault_file),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }


def assert_attributes(exporter, cgroups):
    wait_until(lambda: exporter.scrape().series(AVAILABLE, reason="ok"), "attribution to start")
    run_load("join", cgroups.make_child("a"), "faults", 20_000)
    scrape = scrape_and_check_sums(exporter)
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("a")) == approx(20_000, rel=0.01)


@pytest.mark.parametrize(
    "flags, prefix, reason",
    [
        (["--path.cgroupfs=/nowhere"], [], "no_cgroups"),
        ([], ["setpriv", "--bounding-set=-bpf,-sys_admin"], "permission"),
    ],
)
def test_node_metrics_go_on_without_attribution(root, flags, prefix, reason):
    with DefaultExporter(*flags, prefix=prefix) as exporter:
        scrape = exporter.scrape()
        wait_until(lambda: "what=attribution" in exporter.log, "the cause in the log")
        exporter.reload()
        assert exporter.scrape().value("hwperf_config_last_reload_successful") == 1
    assert scrape.value(AVAILABLE, reason=reason) == 0
    assert scrape.sum("hwperf_cpu_page_faults_total") > 0
    assert FAULTS not in scrape.families


def test_a_failed_load_is_retried(cgroups, fault_file, failing_bpf):
    fault_file.touch()
    with DefaultExporter(env=failing_bpf) as exporter:
        assert exporter.scrape().value(AVAILABLE, reason="bpf") == 0
        fault_file.unlink()
        assert_attributes(exporter, cgroups)
        exporter.reload()
        assert scrape_and_check_sums(exporter).value("hwperf_config_last_reload_successful") == 1


def test_a_late_cgroup_mount_is_found(cgroups, tmp_path):
    with DefaultExporter(f"--path.cgroupfs={tmp_path}") as exporter:
        assert exporter.scrape().value(AVAILABLE, reason="no_cgroups") == 0
        (tmp_path / "unified").symlink_to(MOUNT)
        assert_attributes(exporter, cgroups)


def test_a_reload_that_would_lose_attribution_fails(cgroups, fault_file, failing_bpf):
    with DefaultExporter(env=failing_bpf) as exporter:
        fault_file.touch()
        exporter.reload()
        assert "would lose attribution: cannot create a BPF map" in exporter.log
        assert exporter.scrape().value("hwperf_config_last_reload_successful") == 0
        assert_attributes(exporter, cgroups)


def test_run_queue_wait_needs_no_countable_event(cgroups):
    with DefaultExporter("--event=software/config=99/", "--no-collector.llc") as exporter:
        steps = (
            "cpu",
            min(os.sched_getaffinity(0)),
            "join",
            cgroups.make_child("a"),
            "print",
            "up",
        )
        with Load(*steps, "repeat", "spin", 1) as competitor:
            competitor.read_line()
            run_load(*steps, "spin", 0.05)
        scrape = exporter.scrape()
    wait = "hwperf_workload_runqueue_wait_seconds_total"
    assert scrape.value(wait, cgroup=cgroups.get_label("a")) > 0


def test_an_event_cannot_take_the_name_of_a_scheduler_family():
    result = run_binary("--event=estimated_seconds=page-faults")
    assert result.returncode == 1 and "estimated_seconds is reserved" in result.stderr


def make_machine_flags(tmp_path, cpu_count, event_count):
    """Software events, with clock_seconds and context_switches as in the default set."""
    online = tmp_path / "devices/system/cpu/online"
    online.parent.mkdir(parents=True)
    online.write_text(f"0-{cpu_count - 1}\n")
    events = ",".join(["cpu-clock", "cs", *(f"e{i}=faults" for i in range(event_count - 2))])
    return f"--path.sysfs={tmp_path}", f"--event={events}", "--no-collector.llc"


def get_map_mib(pid):
    sizes = {}
    for file in Path(f"/proc/{pid}/fdinfo").iterdir():
        if found := re.search(r"memlock:\s+(\d+)\nmap_id:\s+(\d+)", file.read_text()):
            sizes[found[2]] = int(found[1])
    return sum(sizes.values()) / 2**20


@pytest.mark.parametrize("flags, max_mib", [([], 16), (["--cpus=0-1"], 9)])
def test_bpf_memory_follows_the_cpus_in_use(root, tmp_path, flags, max_mib):
    with DefaultExporter(*make_machine_flags(tmp_path, 192, 9), *flags) as exporter:
        assert 1 < get_map_mib(exporter.pid) < max_mib


def test_a_configuration_past_the_memory_limit_is_rejected(root, tmp_path):
    result = run_binary(*make_machine_flags(tmp_path, 512, 128))
    assert result.returncode == 1
    assert re.search(r"128 events on 512 CPUs takes \d+ MiB .* limit is 96 MiB", result.stderr)
