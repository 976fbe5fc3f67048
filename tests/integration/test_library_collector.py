"""The library collector on real software events. Sampling every page fault makes counts exact."""

import collections
import json
import os
import shutil
import signal
import subprocess

import pytest

from support.exporter import BINARY, Exporter, check_with_promtool, wait_until
from support.loads import run_load
from support.pods import add_container, link_container
from support.profiling import (
    ONE_QUARTER,
    PERF_RECORD,
    THREE_QUARTERS,
    TWO_LIBRARIES,
    assert_three_to_one,
    start_paused_load,
    read_perf_percentages,
)

pytestmark = pytest.mark.usefixtures("root")

FAULTS = "hwperf_library_page_faults_total"
CLOCK = "hwperf_library_clock_seconds_total"
CPUS = sorted(os.sched_getaffinity(0))


def start_sampling_exporter(*flags, **options):
    return Exporter("--collector.disable-defaults", "--library.limit=5000", *flags, **options)


@pytest.fixture
def program(copy_program):
    return copy_program("program")


@pytest.fixture
def copy_program(tmp_path):
    """Copies the load and its libraries under a name that nothing else on the machine has."""

    def copy(name):
        for library in (THREE_QUARTERS, ONE_QUARTER):
            if not (tmp_path / library).exists():
                shutil.copy(TWO_LIBRARIES.with_name(library), tmp_path)
        target = tmp_path / f"{name}-{os.getpid()}"
        shutil.copy(TWO_LIBRARIES, target)
        return target

    return copy


def get_library_totals(scrape, family, program, **workload):
    totals = collections.Counter()
    for labels, value in scrape.series(family, executable=program.name, **workload):
        totals[labels["library"]] += value
    return totals


def assert_faults(scrape, program, faults, processes=1, **workload):
    """Each process may also fault in the libraries' own code and data."""
    totals = get_library_totals(scrape, FAULTS, program, **workload)
    lost = scrape.value("hwperf_sampling_lost_samples_total", event="page_faults")
    for library, ratio in ((THREE_QUARTERS, 0.75), (ONE_QUARTER, 0.25)):
        assert -lost <= totals.get(library, 0) - faults * ratio <= 6 * processes, totals


def test_time_is_split_between_two_libraries_as_perf_splits_it(program, tmp_path):
    with start_sampling_exporter("--sample=cpu-clock", "--sample.frequency=3989") as exporter:
        subprocess.run([*PERF_RECORD, tmp_path / "data", program, "spin", "1"], check=True)
        scrape = exporter.scrape()
    actual = get_library_totals(scrape, CLOCK, program)
    assert_three_to_one(actual, read_perf_percentages(tmp_path / "data", program.name[:15]))
    assert sum(actual.values()) == pytest.approx(1, rel=0.15)
    assert scrape.value("hwperf_event_available", event="clock_seconds") == 1
    assert scrape.value("hwperf_sampling_throttles_total", event="clock_seconds") >= 0
    check_with_promtool(scrape.text)


def test_fork_exec_dlopen_and_short_lived_processes_are_tracked(copy_program):
    parent, successor, short_lived = map(copy_program, ("parent", "successor", "short_lived"))
    with start_sampling_exporter("--sample=page-faults:1") as exporter:
        steps = f"faults 400 fork faults 400 exec {successor} faults 200 orphan faults 1000"
        subprocess.run([parent, *steps.split()], check=True)
        for _ in range(20):
            subprocess.run([short_lived, "faults", "400"], check=True)
        scrape = exporter.scrape()
    assert_faults(scrape, parent, 800, processes=2)
    assert_faults(scrape, successor, 1200)
    assert_faults(scrape, short_lived, 8000, processes=20)
    assert "[unknown]" not in get_library_totals(scrape, FAULTS, short_lived)


@pytest.mark.parametrize("initial_steps", [[], ["orphan"]], ids=["plain", "main thread ended"])
def test_a_preexisting_process_with_deleted_files_is_attributed(copy_program, initial_steps):
    program = copy_program('odd "name\n\x1b[31m')
    with start_paused_load(
        [program, "faults", 4, *initial_steps], ["faults", 400, "fork", "faults", 400]
    ) as load:
        for file in program.parent.iterdir():
            file.unlink()
        with start_sampling_exporter("--sample=page-faults:1") as exporter:
            load.finish()
            assert_faults(exporter.scrape(), program, 800, processes=2)


def test_a_container_is_named_by_its_own_files(program, tmp_path):
    inside = tmp_path / "inside"
    inside.mkdir()
    start = f"mount -t tmpfs none {inside} && cp {program} {tmp_path}/*.so {inside} && exec $@"
    container = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", start, "-"]
    with start_paused_load([*container, inside / program.name], ["faults", 400]) as early:
        with start_sampling_exporter("--sample=page-faults:1") as exporter:
            early.finish()
            subprocess.run([*container, inside / program.name, "faults", "400"], check=True)
            assert_faults(exporter.scrape(), program, 800, processes=2)


def test_short_processes_in_removed_cgroups_have_their_workload(cgroups, program):
    def run_in_cgroup(directory, faults):
        run_load("join", directory, "exec", program, "faults", faults)
        directory.rmdir()

    preexisting = cgroups.make_child("preexisting")
    with start_sampling_exporter("--sample=page-faults:1") as exporter:
        exporter.scrape()
        run_in_cgroup(preexisting, 800)
        for _ in range(10):
            run_in_cgroup(cgroups.make_child("new/nested"), 40)
        scrape = exporter.scrape()
    assert_faults(scrape, program, 800, cgroup=cgroups.get_label("preexisting"))
    assert_faults(scrape, program, 400, processes=10, cgroup=cgroups.get_label("new"))
    assert (
        len({labels["cgroup"] for labels, _ in scrape.series(FAULTS, executable=program.name)}) == 2
    )


def test_a_container_that_is_named_late_has_its_pod_and_can_be_excluded(cgroups, program, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (config := tmp_path / "config.yml").write_text("sample: page-faults:1")
    pod = {"namespace": "shop", "pod": "cart-1", "container": "app"}
    with start_sampling_exporter(
        f"--config.file={config}", f"--path.container-logs={logs}"
    ) as exporter:
        exporter.scrape()
        directory = add_container(cgroups, "a")
        run_load("join", directory, "exec", program, "faults", 400)
        link_container(logs, "a", "app")
        assert_faults(exporter.scrape(), program, 400, **pod)

        config.write_text("sample: page-faults:1\nworkload: {exclude: ^shop/}")
        exporter.reload()
        run_load("join", directory, "exec", program, "faults", 800)
        excluded = exporter.scrape()
    assert not excluded.series(FAULTS, **pod)
    assert_faults(excluded, program, 800, cgroup="other")


def test_code_outside_files_has_its_own_names(program):
    with start_sampling_exporter("--sample=cpu-clock:500000") as exporter:
        subprocess.run([program, "anon", "0.1", "vdso", "0.1", "faults", "40000"], check=True)
        totals = get_library_totals(exporter.scrape(), CLOCK, program)
    assert totals["[anon]"] == pytest.approx(0.1, rel=0.3)
    assert totals["[vdso]"] > 0.02
    assert totals["[kernel]"] > 0


def test_adaptive_samples_are_weighted_by_their_period(program):
    with start_sampling_exporter("--sample=page-faults", "--sample.frequency=3989") as exporter:
        subprocess.run(["taskset", "-c", str(CPUS[0]), program, "faults", "200000"], check=True)
        scrape = exporter.scrape()
    assert sum(get_library_totals(scrape, FAULTS, program).values()) == pytest.approx(
        200_000, rel=0.25
    )
    assert scrape.value("hwperf_sampling_samples_total") < scrape.sum(FAULTS) / 2


@pytest.mark.requires("two_cpus")
def test_only_selected_cpus_are_sampled_but_mappings_are_tracked_on_all(program):
    with start_sampling_exporter("--sample=page-faults:1", f"--cpus={CPUS[1]}") as exporter:
        with start_paused_load(
            ["taskset", "-c", CPUS[0], program, "faults", 4000], ["faults", 400]
        ) as load:
            os.sched_setaffinity(load.pid, {CPUS[1]})
            load.finish()
        assert_faults(exporter.scrape(), program, 400)


def test_beyond_the_limit_events_go_to_the_overflow_series(program):
    with start_sampling_exporter("--sample=page-faults:10", "--library.limit=2") as exporter:
        earlier = exporter.scrape()
        for faults in ("4000", "40000"):
            subprocess.run([program, "faults", faults], check=True)
            scrape = exporter.scrape()
            scrape.assert_not_below(earlier, may_expire="hwperf_library_")
            assert len(scrape.series(FAULTS)) == 3
            earlier = scrape
    assert scrape.value(FAULTS, executable="other", library="other", cgroup="other") > 0


def test_reloads_keep_every_series_and_count_nothing_twice(program):
    with start_sampling_exporter("--sample=page-faults:1", "--sample=cpu-clock") as exporter:
        for runs in (1, 2):
            subprocess.run([program, "faults", "4000"], check=True)
            before = exporter.scrape()
            for _ in range(2):
                exporter.reload()
                after = exporter.scrape()
                after.assert_not_below(before)
                for family in (FAULTS, CLOCK):
                    assert get_library_totals(after, family, program) == get_library_totals(
                        before, family, program
                    )
            assert_faults(after, program, 4000 * runs, processes=runs)


def is_stopped(exporter):
    with open(f"/proc/{exporter.pid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "T"


def run_while_stopped(exporter, action):
    exporter.process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: is_stopped(exporter), "the exporter to stop")
        action()
    finally:
        exporter.process.send_signal(signal.SIGCONT)


def test_a_full_sample_ring_loses_samples_and_misattributes_none(copy_program):
    flood, later = copy_program("flood"), copy_program("later")
    command = ["taskset", "-c", CPUS[0], flood, "faults", 40_000, "exec", later]
    with start_sampling_exporter("--sample=page-faults:1") as exporter:
        before = exporter.scrape()
        with start_paused_load(command[:4], [*command[4:], "faults", 4]) as load:
            run_while_stopped(exporter, load.finish)
            during = exporter.scrape()
        subprocess.run([later, "faults", "400"], check=True)
        after = exporter.scrape()
    during.assert_not_below(before)
    after.assert_not_below(during)
    kept = get_library_totals(during, FAULTS, flood)
    assert ONE_QUARTER not in kept and kept[THREE_QUARTERS] < 30_000
    assert during.value("hwperf_sampling_lost_samples_total") + kept[THREE_QUARTERS] >= 40_000
    assert after.sum(FAULTS) == after.value("hwperf_sampling_samples_total")
    assert_faults(after, later, 404, processes=2)


def test_lost_mappings_give_unknown_until_a_rescan(copy_program):
    first, second = copy_program("first"), copy_program("second")
    steps = ["maps", 20_000, "exec", second, "faults", 400, "print", "done", "wait", "faults", 800]
    # Without randomisation the second program's libraries lie where the first one's did.
    with start_sampling_exporter("--sample=page-faults:1") as exporter:
        with start_paused_load(
            ["taskset", "-c", CPUS[0], "setarch", "-R", first, "faults", 4], steps
        ) as load:
            before = exporter.scrape()
            run_while_stopped(exporter, load.finish)
            rescans = "hwperf_sampling_rescans_total"
            during = wait_until(
                lambda: (scrape := exporter.scrape()).value(rescans) > before.value(rescans)
                and scrape,
                "a new scan",
            )
            load.finish()
            after = exporter.scrape()
    during.assert_not_below(before)
    after.assert_not_below(during)
    assert during.value("hwperf_sampling_lost_process_records_total") > 10_000
    unknown = during.sum(FAULTS, executable="[unknown]", library="[unknown]")
    assert unknown + during.value("hwperf_sampling_lost_samples_total") >= 400
    assert_faults(after, first, 4)
    assert_faults(after, second, 800)


def test_pruning_stale_ranges_keeps_live_mappings(program):
    # Some 40,000 stale ranges, in batches that the ring buffer can hold however late it is drained.
    steps = ["scatter", 2000, "print", "done", "wait"] * 20 + ["faults", 400]
    with start_sampling_exporter("--sample=page-faults:1") as exporter:
        with start_paused_load([program, "faults", 400], steps) as load:
            for _ in range(21):
                exporter.scrape()
                load.finish()
            assert_faults(exporter.scrape(), program, 800)


@pytest.mark.requires("msr_pmu")  # It counts but cannot sample.
def test_an_event_that_cannot_be_sampled_is_absent_and_the_clock_is_suggested():
    with start_sampling_exporter(
        "--sample=tsc=msr/tsc/:1000", "--sample=page-faults:100"
    ) as exporter:
        scrape = exporter.scrape()
        wait_until(lambda: "--sample=cpu-clock" in exporter.log, "the remedy")
    assert scrape.value("hwperf_event_available", event="tsc", reason="not_samplable") == 0
    assert {name for name in scrape.families if name.startswith("hwperf_library_")} == {FAULTS}


@pytest.mark.requires("msr_pmu")  # It counts but cannot sample.
def test_an_event_that_is_counted_and_cannot_be_sampled_has_one_status_for_each():
    with start_sampling_exporter(
        "--collector.pmu", "--event=msr/tsc/", "--sample=msr/tsc/"
    ) as exporter:
        scrape = exporter.scrape()
    assert scrape.series("hwperf_event_available") == [({"event": "msr_tsc", "reason": "ok"}, 1)]
    assert scrape.series("hwperf_sampling_event_available") == [
        ({"event": "msr_tsc", "reason": "not_samplable"}, 0)
    ]


def test_outside_the_hosts_pid_namespace_doctor_suggests_host_pid():
    doctor = subprocess.run(
        ["unshare", "--pid", "--fork", "--mount-proc", BINARY, "doctor", "--json"]
        + ["--collector.disable-defaults", "--sample=cpu-clock"],
        capture_output=True,
        check=True,
    )
    (diagnostic,) = (
        f for f in json.loads(doctor.stdout)["findings"] if f["subject"] == "processes"
    )
    assert "hostPID" in diagnostic["remedy"]
