"""Attribution by the real BPF program, on real cgroups."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.cgroups import Cgroups
from support.exporter import LOADS, SANITIZED, DefaultExporter, Scrape
from support.exporter import check_with_promtool, wait_until
from support.loads import LAST_CPU, Load, run_cgroup_churn, run_load, run_ping_pong
from support.measure import count_descriptors, get_memory_mib
from support.perf import run_perf_stat
from support.requirements import CPUACCT_MOUNT, require
from support.workloads import scrape_and_check_sums

FAULTS = "hwperf_workload_page_faults_total"
ID = "0123456789abcdef" * 4
UID = "6f1c2b9e-1111-4222-8333-abcdefabcdef"


@pytest.fixture
def exporter(root):
    with DefaultExporter() as running:
        yield running


def test_cgroups_get_their_own_faults_and_add_up(cgroups, exporter):
    with Load("join", cgroups.make_child("a"), "faults", 100_000, "print", "done", "wait") as a:
        run_load("join", cgroups.make_child("b/deeper/still"), "thread", "faults", 200_000)
        a.read_line()
        scrape = scrape_and_check_sums(exporter)
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("a")) == approx(100_000, rel=0.01)
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("b")) == approx(200_000, rel=0.01)
    assert scrape.value("hwperf_workload_clock_seconds_total", cgroup="/") > 0
    check_with_promtool(scrape.text)


def test_a_task_that_keeps_its_cpu_is_charged_at_the_scrape(cgroups, exporter):
    steps = ("cpu", LAST_CPU, "join", cgroups.make_child("a"), "faults", 50_000, "print", "done")
    with Load(*steps, "spin", 60) as spinning:
        spinning.read_line()
        faults = exporter.scrape().value(FAULTS, cgroup=cgroups.get_label("a"))
    assert faults == approx(50_000, rel=0.01)


def test_a_cgroup_that_lives_between_two_scrapes_keeps_its_name(cgroups, exporter):
    exporter.scrape()
    directory = cgroups.make_child("short")
    run_load("join", directory, "faults", 20_000)
    directory.rmdir()
    assert exporter.scrape().value(FAULTS, cgroup=cgroups.get_label("short")) == approx(
        20_000, 0.01
    )


def test_a_task_that_moves_itself_is_counted_in_each_cgroup(cgroups, exporter):
    steps = []
    for name, faults in (("a", 500), ("b", 1500)) * 40:
        steps += ["join", cgroups.make_child(name), "faults", faults]
    run_load(*steps)
    scrape = exporter.scrape()
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("a")) == approx(20_000, rel=0.01)
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("b")) == approx(60_000, rel=0.01)


def test_a_running_task_that_is_moved_is_counted_in_each_cgroup(cgroups, exporter):
    steps = ("join", cgroups.make_child("a"), "faults", 30_000, "print", "moving", "spin", 0.5)
    with Load(*steps, "wait", "faults", 60_000, "print", "done", "wait") as task:
        task.read_line()
        (cgroups.make_child("b") / "cgroup.procs").write_text(str(task.pid))
        task.resume()
        task.read_line()
        scrape = exporter.scrape()
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("a")) == approx(30_000, rel=0.01)
    assert scrape.value(FAULTS, cgroup=cgroups.get_label("b")) == approx(60_000, rel=0.01)


def test_agrees_with_perf_stat_for_each_cgroup(cgroups, exporter):
    a, b = cgroups.make_child("a"), cgroups.make_child("b")
    # A sleep after each move, for perf's own events start only at a switch.
    steps = f"join {a} sleep 0.01 faults 40000 join {b} sleep 0.01 faults 80000".split()
    names = [cgroups.get_label(name)[1:] for name in "ab"]
    expected_counts = run_perf_stat(
        "-a", "--for-each-cgroup", ",".join(names), "--", LOADS / "load", *steps
    )
    scrape = exporter.scrape()
    for name, count in zip("ab", expected_counts, strict=True):
        assert scrape.value(FAULTS, cgroup=cgroups.get_label(name)) == approx(count, rel=0.01)


def test_a_pod_is_named_late_and_restarts_without_going_back(cgroups, tmp_path):
    def run_container(container_id):
        directory = cgroups.make_child(f"kubepods/burstable/pod{UID}/{container_id}")
        run_load("join", directory, "faults", 10_000)
        return directory

    def link(container_id):
        target = f"/var/log/pods/shop_cart-1_{UID}/app/0.log"
        (tmp_path / f"cart-1_shop_app-{container_id}.log").symlink_to(target)

    pod = {"namespace": "shop", "pod": "cart-1", "container": "app"}
    with DefaultExporter(f"--path.container-logs={tmp_path}") as exporter:
        run_container(ID)
        unnamed = exporter.scrape()
        link(ID)
        run_container(ID).rmdir()
        named = exporter.scrape()
        run_container(ID[::-1])
        link(ID[::-1])
        restarted = scrape_and_check_sums(exporter)
    assert not unnamed.series(FAULTS, **pod)
    assert named.series(FAULTS, **pod) == [(pod, approx(10_000, rel=0.01))]
    assert restarted.value(FAULTS, **pod) == approx(20_000, rel=0.01)
    named.assert_not_below(unnamed)
    restarted.assert_not_below(named)


def test_a_reload_names_a_pod_that_no_scrape_has_seen(cgroups, tmp_path):
    with DefaultExporter(f"--path.container-logs={tmp_path}") as exporter:
        exporter.scrape()
        target = f"/var/log/pods/shop_cart-1_{UID}/app/0.log"
        (tmp_path / f"cart-1_shop_app-{ID}.log").symlink_to(target)
        run_load("join", cgroups.make_child(f"kubepods/burstable/pod{UID}/{ID}"), "faults", 10_000)
        exporter.reload()
        assert exporter.scrape().value(FAULTS, pod="cart-1") == approx(10_000, rel=0.01)


def test_odd_names_stay_text(cgroups, exporter):
    os.mkdir(bytes(cgroups.directory) + b'/a"b\\c\xff{}')
    run_load("join", os.fsdecode(bytes(cgroups.directory) + b'/a"b\\c\xff{}'), "faults", 1000)
    scrape = exporter.scrape()
    assert scrape.value(FAULTS, cgroup=cgroups.get_label('a"b\\c\\xff{}')) >= 1000
    check_with_promtool(scrape.text)


def test_long_names_are_shortened_and_stay_distinct(cgroups, exporter):
    for middle, fault_count in (("1", 10_000), ("2", 20_000)):
        name = "/".join(["d" * 250, middle, "d" * 240 + ".scope"])
        run_load("join", cgroups.make_child(name), "faults", fault_count)
    rows = [row for row in exporter.scrape().series(FAULTS) if cgroups.name in row[0]["cgroup"]]
    assert sorted(value for _, value in rows) == approx([10_000, 20_000], rel=0.01)
    assert all(len(labels["cgroup"]) <= 256 for labels, _ in rows)


def test_works_from_inside_a_cgroup_namespace(cgroups):
    enter = f'echo 0 >{cgroups.make_child("own")}/cgroup.procs && exec unshare --cgroup "$@"'
    with DefaultExporter(prefix=("sh", "-c", enter, "sh")) as exporter:
        run_load("join", cgroups.make_child("a"), "faults", 20_000)
        assert exporter.scrape().value(FAULTS, cgroup=cgroups.get_label("a")) == approx(
            20_000, 0.01
        )


def test_a_mount_of_a_subtree_names_from_its_own_root(cgroups):
    with DefaultExporter(f"--path.cgroupfs={cgroups.directory}") as exporter:
        run_load("faults", 30_000, "join", cgroups.make_child("a"), "faults", 20_000)
        scrape = scrape_and_check_sums(exporter)
    assert scrape.value(FAULTS, cgroup="/a") == approx(20_000, rel=0.01)


@pytest.mark.requires("cgroup_v1_cpuacct")
def test_cgroup_v1_alone(root, tmp_path):
    (tmp_path / "cpuacct").symlink_to(CPUACCT_MOUNT)
    with Cgroups(CPUACCT_MOUNT) as cgroups, DefaultExporter(
        f"--path.cgroupfs={tmp_path}"
    ) as exporter:
        run_load("join", cgroups.make_child("a"), "faults", 20_000)
        assert exporter.scrape().value(FAULTS, cgroup=cgroups.get_label("a")) == approx(
            20_000, 0.01
        )


@pytest.mark.requires("cgroup_v1_cpuacct")
def test_jobs_are_named_when_the_scheduler_starts_later_on_a_hybrid_host(cgroups, tmp_path):
    with Cgroups(CPUACCT_MOUNT) as v1_cgroups:
        (tmp_path / "cpuacct").symlink_to(v1_cgroups.directory)
        (tmp_path / "unified").symlink_to(cgroups.directory)
        with DefaultExporter(f"--path.cgroupfs={tmp_path}") as exporter:
            run_load("join", cgroups.make_child("service"), "faults", 10_000)
            before = exporter.scrape()
            v1_cgroups.make_child("slurm")
            wait_until(lambda: b"v1 at" in exporter.request("/").body, "the change to cgroup v1")
            exporter.scrape()
            run_load("join", v1_cgroups.make_child("slurm/uid_1/job_11/step_0"), "faults", 20_000)
            after = scrape_and_check_sums(exporter)
    after.assert_not_below(before)
    assert after.value(FAULTS, cgroup="/service") == approx(10_000, rel=0.01)
    labels = {"cgroup": "/slurm/uid_1/job_11", "job_id": "11"}
    assert after.series(FAULTS, job_id="11") == [(labels, approx(20_000, rel=0.01))]


def test_the_cgroups_of_one_workload_do_not_cause_its_wait(cgroups, exporter):
    paths = ("job_1/step_0", "job_1/step_1", "job_2/step_0", "job_3/step_0")
    loads = [(cgroups.make_child(f"slurm/{path}"), 0, 0) for path in paths]
    exporter.scrape()
    run_ping_pong(0.3, *loads[:2])
    run_ping_pong(0.3, *loads[2:])
    scrape = exporter.scrape()

    def get_caused_ratio(*job_ids):
        caused, seconds = (
            sum(scrape.value(f"hwperf_workload_{name}_total", job_id=i) for i in job_ids)
            for name in ("runqueue_wait_caused_seconds", "clock_seconds")
        )
        return caused / seconds

    assert get_caused_ratio("1") < get_caused_ratio("2", "3") / 5


def test_idle_time_is_a_part_of_the_root_cgroups_time(cgroups, exporter):
    def read_times():
        scrape = exporter.scrape()
        fields = Path("/proc/stat").read_text().split()
        return (
            scrape.value("hwperf_attribution_idle_seconds_total"),
            scrape.value("hwperf_workload_clock_seconds_total", cgroup="/"),
            (int(fields[4]) + int(fields[5])) / os.sysconf("SC_CLK_TCK"),
            int(fields[8]) / os.sysconf("SC_CLK_TCK"),
        )

    before = read_times()
    run_load("spin", 0.5, "sleep", 0.5)
    idle, root, expected, steal = (last - first for first, last in zip(before, read_times()))
    assert idle == approx(expected, abs=0.1 * os.cpu_count() + steal)
    assert idle <= root


def test_cpus_limits_time_and_switches_to_the_selected_cpus(cgroups):
    steps = ("cpu", LAST_CPU, "join", cgroups.make_child("a"), "spin", 0.2, "cpu", 0, "spin", 0.3)
    with DefaultExporter(f"--cpus={LAST_CPU}") as exporter:
        run_load(*steps)
        scrape = scrape_and_check_sums(exporter)
    seconds = scrape.value("hwperf_workload_clock_seconds_total", cgroup=cgroups.get_label("a"))
    assert seconds == approx(0.2, rel=0.02)
    slice_seconds = sum(
        scrape.value(f"hwperf_attribution_{part}_seconds_total")
        for part in ("measured", "estimated")
    )
    assert slice_seconds <= 1.05 * scrape.value("hwperf_cpu_clock_seconds_total")


def test_measured_and_estimated_time_start_at_zero_without_a_clock_event(root):
    started = time.monotonic()
    with DefaultExporter("--event=page-faults") as exporter:
        scrape = exporter.scrape()
    measured, estimated = (
        scrape.value(f"hwperf_attribution_{part}_seconds_total")
        for part in ("measured", "estimated")
    )
    assert 0 < measured + estimated < os.cpu_count() * (time.monotonic() - started)


def test_filters_and_the_limit_leave_the_rest_in_other(cgroups):
    flags = (f"--workload.include=^{cgroups.name}/", "--workload.exclude=/1$", "--workload.limit=3")
    with DefaultExporter(*flags) as exporter:
        run_cgroup_churn(cgroups, 6, 5000, "keep")
        scrape = scrape_and_check_sums(exporter)
    labels = {labels["cgroup"] for labels, _ in scrape.series(FAULTS)}
    assert len(labels) == 4 and "other" in labels and cgroups.get_label("1") not in labels


def test_a_finished_workload_expires(cgroups):
    with DefaultExporter("--workload.retention=0") as exporter:
        run_cgroup_churn(cgroups, 1, 5000, "remove")
        label = cgroups.get_label("0")
        assert exporter.scrape().value(FAULTS, cgroup=label) == approx(5000, rel=0.01)
        wait_until(lambda: not exporter.scrape().series(FAULTS, cgroup=label), "it to expire")
        scrape_and_check_sums(exporter)


def test_a_stopped_exporter_keeps_true_counts(cgroups, exporter):
    before = exporter.scrape()
    exporter.process.send_signal(signal.SIGSTOP)
    # More cgroups than the kernel's map has rows, and more events than its ring buffer holds.
    count = 7500
    try:
        run_cgroup_churn(cgroups, count, 10, "keep")
    finally:
        exporter.process.send_signal(signal.SIGCONT)
    after = scrape_and_check_sums(exporter)
    after.assert_not_below(before)
    assert after.value("hwperf_attribution_overflows_total") > 0
    own = [value for labels, value in after.series(FAULTS) if cgroups.name in labels["cgroup"]]
    assert len(own) > 1000 and max(own) < 200

    def has_new_cgroup_series():
        run_load("join", cgroups.make_child("late"), "faults", 1000)
        return exporter.scrape().series(FAULTS, cgroup=cgroups.get_label("late"))

    for i in range(count):
        (cgroups.directory / str(i)).rmdir()
    wait_until(has_new_cgroup_series, "the tree to be read again")


def test_more_cgroups_than_rows_are_drained_in_time(cgroups):
    with DefaultExporter("--workload.limit=10000") as exporter:
        run_cgroup_churn(cgroups, 7500, 10, "keep")
        scrape = scrape_and_check_sums(exporter)
    assert scrape.value("hwperf_attribution_overflows_total") == 0
    assert scrape.value("hwperf_attribution_workloads") > 7500


def test_churn_leaves_series_and_memory_bounded_and_the_sum_whole(cgroups):
    with DefaultExporter("--workload.limit=500") as exporter:
        exporter.scrape()
        at_start = count_descriptors(exporter.pid)
        run_cgroup_churn(cgroups, 5000, 5, "remove")
        time.sleep(1.1)
        scrape = scrape_and_check_sums(exporter)
        assert scrape.value("hwperf_attribution_workloads") <= 500
        assert count_descriptors(exporter.pid) <= at_start + 1
        assert SANITIZED or get_memory_mib(exporter.pid, "RssAnon") < 20


@pytest.fixture
def stalled_exporter(root, tmp_path):
    """Its --path.container-logs is a FUSE mount without a server, which only it sees."""
    require("fuse")
    options = "fd=9,rootmode=40000,user_id=0,group_id=0"
    stall = f'exec 9<>/dev/fuse && mount -ic -t fuse -o {options} none {tmp_path} && exec "$@"'
    prefix = ("unshare", "--mount", "sh", "-c", stall, "-")
    with DefaultExporter(f"--path.container-logs={tmp_path}", prefix=prefix) as exporter:
        yield exporter


def test_a_reload_closes_the_counters_of_a_hung_collector(stalled_exporter):
    def count_kernel_objects():
        targets = []
        for link in Path(f"/proc/{stalled_exporter.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(link))
        return sum("perf_event" in target or "bpf" in target for target in targets)

    expected = count_kernel_objects()
    for _ in range(2):
        stalled_exporter.reload()
    assert count_kernel_objects() == expected


def test_a_stalled_log_directory_fails_only_the_workloads(stalled_exporter):
    for _ in range(2):
        reply = stalled_exporter.request(
            "/metrics", headers={"X-Prometheus-Scrape-Timeout-Seconds": 2}
        )
        scrape = Scrape(reply.body.decode())
        assert scrape.value("hwperf_scrape_collector_success", collector="workload") == 0
        assert scrape.sum("hwperf_cpu_clock_seconds_total") > 0


def test_two_exporters_do_not_disturb_each_other(cgroups, exporter):
    with DefaultExporter() as second:
        run_load("join", cgroups.make_child("a"), "faults", 30_000)
        for one in (exporter, second):
            assert one.scrape().value(FAULTS, cgroup=cgroups.get_label("a")) == approx(30_000, 0.01)


def test_sigkill_leaves_nothing_in_the_kernel(exporter):
    held = set()
    for info in Path(f"/proc/{exporter.pid}/fdinfo").iterdir():
        for line in info.read_text().splitlines():
            if line.startswith(("prog_id:", "map_id:")):
                held.add((line.split("_")[0], line.split()[1]))
    assert len(held) > 5

    def bpf_object_exists(kind, number):
        command = ["/usr/sbin/bpftool", kind, "show", "id", number]
        return subprocess.run(command, capture_output=True).returncode == 0

    assert all(bpf_object_exists(*bpf_object) for bpf_object in held)
    exporter.process.kill()
    exporter.process.wait()
    wait_until(
        lambda: not any(bpf_object_exists(*bpf_object) for bpf_object in held),
        "the kernel to free them",
    )
