"""Sampling, stat and regions on an emulated PMU, where the expected counts are known."""

import json

import pytest

from support.exporter import Scrape
from support.guest import run_in_guest
from support.profiling import (
    FUNCTIONS,
    assert_three_to_one,
    get_function_estimates,
    get_library_estimates,
    parse_probe_lines,
    get_stat_values,
)

PROGRAMS = [
    f"tests/loads/profiling/{name}"
    for name in ("two_libraries", "libthree_quarters.so", "libone_quarter.so")
]
PROGRAMS += ["tests/loads/profiling/region_probe", "tests/loads/profiling/call_overhead"]
PROGRAMS += ["tests/loads/profiling/two_functions_pie"]
PROGRAMS += ["core/region/libhwperf_region.so.0.1"]
LENGTHS = (2, 1000, 2_000_000)
LOOP = 20_000_000
# Scaling assumes a steady rate, so the load must be long beside its start-up and a 4 ms rotation.
MULTIPLEXED_LOOP = 20 * LOOP
TWELVE_EVENTS = ",".join(f"i{n}=instructions:u" for n in range(12))
THREE_SAMPLED = " ".join(f"--sample=c{n}=cycles:200000" for n in range(3))

ONE_CPU = f"""
for access in 0 1; do
  for file in $(find /proc/sys/kernel -name perf_user_access); do echo $access >$file; done
  section "region $access"
  # Kernel threads that run after boot would otherwise add to the elapsed time.
  load fifo 1 exec region_probe '{{instructions:u,cycles:u}}' {" ".join(map(str, LENGTHS))}
done
section "region multiplexed"
region_probe {TWELVE_EVENTS} {4 * LOOP}
section "region short calls"
region_probe {TWELVE_EVENTS} 2000x10000
section calls
call_overhead
section report
hwperf_exporter report --json -- two_libraries spin 0.3 2>/dev/null
section "report symbols"
hwperf_exporter report --json --symbols -- two_functions_pie spin 0.8 2>/dev/null
section "report multiplexed"
hwperf_exporter stat --output=/dev/null --event={TWELVE_EVENTS} -- \
  hwperf_exporter report --json {THREE_SAMPLED} -- two_libraries spin 0.2 2>/dev/null
section "stat empty"
hwperf_exporter stat --json --event='{{cycles:u,instructions:u}}' -- load child loop 00000002
section stat
hwperf_exporter stat --json --event='{{cycles:u,instructions:u}}' -- load child loop {LOOP}
section "stat default"
hwperf_exporter stat -- load loop {LOOP} 2>&1
section "stat multiplexed"
hwperf_exporter stat --json --event={TWELVE_EVENTS} -- load loop {MULTIPLEXED_LOOP}
# The kernel's cgroup events, which only `stat` uses, need a controller on the cgroup.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/job
section "stat cgroup"
hwperf_exporter stat --json --event=instructions:u --cgroup=/job -- \
  load loop {LOOP} join /sys/fs/cgroup/job loop {LOOP}
section serving
serve --collector.disable-defaults --sample=cycles:250000
two_libraries spin 0.3
scrape collector
"""

HOTPLUG = """
serve --collector.disable-defaults --sample=page-faults:1
taskset 2 two_libraries faults 400
scrape before
echo 0 >/sys/devices/system/cpu/cpu1/online
echo 1 >/sys/devices/system/cpu/cpu1/online
scrape returned
taskset 2 two_libraries faults 800
scrape after
"""


@pytest.fixture(scope="module")
def guest(kernel):
    return run_in_guest(kernel, ONE_CPU, PROGRAMS, shift=1)


@pytest.mark.parametrize("user_access", [0, 1])
def test_a_region_counts_exactly_the_instructions_of_its_loop(kernel, guest, user_access):
    lines = parse_probe_lines(guest[f"region {user_access}"])
    for method in ("stop", "lap", "scope"):
        assert [int(lines[method, length]["instructions_user"]) for length in LENGTHS] == [*LENGTHS]
        assert int(lines[method, LENGTHS[-1]]["cycles_user"]) == pytest.approx(
            2 * LENGTHS[-1], 0.001
        )
        assert float(lines[method, LENGTHS[-1]]["seconds"]) == pytest.approx(
            2e-9 * LENGTHS[-1], 0.05
        )
    assert int(lines["overhead", 0]["instructions_user"]) > 0
    # Arm has counter reads in user space from Linux 5.17 on.
    assert lines["reads", 0]["in_user_space"] == str(0 if kernel == "5.10" else user_access)


def test_a_region_scales_multiplexed_events(guest):
    line = parse_probe_lines(guest["region multiplexed"])["stop", 4 * LOOP]
    for n in range(12):
        value, percent = line[f"i{n}"].rstrip("%)").split("(")
        assert int(value) == pytest.approx(4 * LOOP, 0.02)
        assert 35 < int(percent) < 65


def test_a_total_estimates_calls_outside_an_events_time_slice(guest):
    line = parse_probe_lines(guest["region short calls"])["scope", 10_000]
    for n in range(12):
        value, percent = line[f"i{n}"].rstrip("%)").split("(")
        assert int(value) == pytest.approx(2000 * 10_000, 0.05)
        assert 35 < int(percent) < 65


def test_each_argument_of_a_call_is_one_instruction(guest):
    instructions = [float(line.split()[2]) for line in guest["calls"].splitlines()[1:]]
    assert [count - instructions[0] for count in instructions] == [*range(8)]


def test_report_splits_cycles(guest):
    report = json.loads(guest["report"])
    assert report["events"][0]["event"] == "cycles"
    assert_three_to_one(get_library_estimates(report))
    assert report["events"][0]["estimate"] == pytest.approx(0.3e9, 0.05)


def test_report_splits_cycles_between_functions(guest):
    report = json.loads(guest["report symbols"])
    assert report["events"][0]["event"] == "cycles"
    assert_three_to_one(get_function_estimates(report, "two_functions_pie"), names=FUNCTIONS)


def test_report_scales_multiplexed_events(guest):
    for event in json.loads(guest["report multiplexed"])["events"]:
        assert event["samples"] < 800
        assert event["estimate"] == pytest.approx(0.2e9, 0.1)


def test_the_collector_splits_cycles(guest):
    series = Scrape(guest["collector"]).series(
        "hwperf_library_cycles_total", executable="two_libraries"
    )
    assert_three_to_one({labels["library"]: value for labels, value in series})
    assert sum(value for _, value in series) == pytest.approx(0.3e9, 0.05)


def test_stat_counts_a_childs_instructions_and_gives_ipc(guest):
    empty, full = (json.loads(guest[name]) for name in ("stat empty", "stat"))
    delta = get_stat_values(full)["instructions_user"] - get_stat_values(empty)["instructions_user"]
    assert delta == pytest.approx(LOOP, 1e-4)
    assert full["ratios"]["instructions_per_cycle_user"] == pytest.approx(0.5, 0.001)
    assert "0.500  instructions_per_cycle" in guest["stat default"]
    assert "not counted  branch_misses" in guest["stat default"]


def test_stat_scales_multiplexed_events(guest):
    for event in json.loads(guest["stat multiplexed"])["events"]:
        assert event["value"] == pytest.approx(MULTIPLEXED_LOOP, 0.06)
        assert 0.35 < event["counted_share"] < 0.65


def test_stat_counts_only_what_ran_in_the_cgroup(guest):
    counted = get_stat_values(json.loads(guest["stat cgroup"]))["instructions_user"]
    assert counted == pytest.approx(LOOP, 0.01)


def test_sampling_resumes_after_a_cpu_was_offline_between_two_scrapes(kernel):
    output = run_in_guest(kernel, HOTPLUG, PROGRAMS, cpus=2)
    before, returned, after = (Scrape(output[name]) for name in ("before", "returned", "after"))
    returned.assert_not_below(before)
    after.assert_not_below(returned)
    family = "hwperf_library_page_faults_total"
    assert before.value(family, library="libthree_quarters.so") == pytest.approx(300, abs=3)
    assert after.value(family, library="libthree_quarters.so") == pytest.approx(900, abs=6)
