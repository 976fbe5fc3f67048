"""The report command."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess

import pytest

from support.exporter import BINARY, run_binary
from support.profiling import (
    LOAD,
    ONE_QUARTER,
    PERF_RECORD,
    THREE_QUARTERS,
    TWO_LIBRARIES,
    assert_three_to_one,
    get_library_estimates,
    run_report,
    start_paused_load,
    read_perf_percentages,
    get_unprivileged_prefix,
)

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.single_threaded]


def test_time_is_split_between_two_libraries_as_perf_splits_it(tmp_path):
    data = tmp_path / "data"
    document = run_report("--sample=cpu-clock", "--", *PERF_RECORD, data, TWO_LIBRARIES, "spin", 1)
    assert_three_to_one(
        get_library_estimates(document), read_perf_percentages(data, "two_libraries")
    )


def test_the_table_is_nested_sorted_and_safe_for_a_terminal(tmp_path):
    shutil.copy(LOAD, escaped_binary := tmp_path / "odd\x1b[2Jname")
    script = f"'{escaped_binary}' faults 1000; {TWO_LIBRARIES} faults 8000"
    text = run_binary("report", "--sample=page-faults:4", "--", "sh", "-c", script).stdout
    assert text.startswith("page-faults (period 4): ")
    rows = re.findall(r"^ *([\d,]+) +([\d.]+)%(?: +([\d.]+)%)? +(.*)$", text, re.MULTILINE)
    assert [row[3] for row in rows[:3]] == ["two_libraries", THREE_QUARTERS, ONE_QUARTER]
    assert int(rows[1][0].replace(",", "")) == pytest.approx(1500, abs=20)
    executables = [row for row in rows if not row[2]]
    assert executables[1][3] == r"odd\x1b[2Jname"
    assert sum(float(row[1]) for row in executables) == pytest.approx(100, abs=0.05)


def test_only_the_command_is_sampled_and_every_event_is_in_the_estimate():
    with subprocess.Popen([LOAD, "repeat", "faults", "1000"]) as unrelated_process:
        try:
            document = run_report("--sample=faults:1", "--", TWO_LIBRARIES, "fork", "faults", 4000)
        finally:
            unrelated_process.kill()
    assert [entry["executable"] for entry in document["events"][0]["executables"]] == [
        "two_libraries"
    ]
    assert get_library_estimates(document)[THREE_QUARTERS] == pytest.approx(3000, abs=6)


def test_the_whole_machine_is_sampled_with_progress_until_interrupted():
    terminal, child_terminal = pty.openpty()
    command = [BINARY, "report", "--json", "--sample=page-faults:1", "--duration=5m"]
    with start_paused_load([TWO_LIBRARIES, "faults", 4], ["faults", 4000]) as load:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=child_terminal) as process:
            os.close(child_terminal)
            with os.fdopen(terminal, "rb", buffering=0) as progress:
                assert re.search(rb"sampling: [\d.]+ of 300 s", progress.read(100))
                load.finish()
                process.send_signal(signal.SIGINT)
                document = json.loads(process.stdout.read())
    assert process.returncode == 0
    assert get_library_estimates(document)[THREE_QUARTERS] >= 3000


def test_duration_ends_sampling_and_a_pipe_gets_no_progress():
    result = run_binary("report", "--json", "--duration=300ms")
    assert result.stderr == ""
    assert json.loads(result.stdout)["elapsed_seconds"] >= 0.3


def test_samples_lost_at_the_very_end_are_counted():
    # The command stops `report`, overflows its ring buffer, and causes no sample after SIGCONT.
    script = f"kill -STOP $PPID; {TWO_LIBRARIES} faults 60000; kill -CONT $PPID"
    cpu = min(os.sched_getaffinity(0))
    document = run_report("--sample=faults:1", "--", "taskset", "-c", cpu, "sh", "-c", script)
    event = document["events"][0]
    assert event["lost_samples"] > 0
    assert event["samples"] + event["lost_samples"] == pytest.approx(60_500, abs=500)
    assert "were lost" in document["notes"][0]


def test_only_flags_select_events_with_e(tmp_path):
    (config := tmp_path / "config.yml").write_text("event: [default]\nsample: faults:10")
    for flags, expected in (([], ["faults"]), (["-e", "cs:5,cpu-clock:u"], ["cs", "cpu-clock:u"])):
        document = run_report(f"--config.file={config}", *flags, "--", "true")
        assert [event["spec"] for event in document["events"]] == expected


def test_the_exit_status_is_the_commands():
    assert run_binary("report", "--", "sh", "-c", "exit 9").returncode == 9


def test_an_unprivileged_user_samples_user_space_with_a_note():
    command = [*get_unprivileged_prefix(), "prlimit", "--memlock=0", BINARY, "report"]
    command_result = subprocess.run(
        [*command, "--json", "--sample=faults:4", "--", TWO_LIBRARIES, "faults", "4000"],
        capture_output=True,
    )
    assert command_result.returncode == 0, command_result.stderr
    document = json.loads(command_result.stdout)
    assert get_library_estimates(document)[ONE_QUARTER] == pytest.approx(1000, abs=40)
    assert "Only user space" in document["notes"][0]
    machine_result = subprocess.run([*command, "--duration=1s"], capture_output=True, text=True)
    assert machine_result.returncode == 1 and "CAP_PERFMON" in machine_result.stderr


def test_without_a_pmu_a_hardware_event_is_rejected_and_not_replaced(tmp_path):
    (tmp_path / "devices/system/cpu").mkdir(parents=True)
    shutil.copy("/sys/devices/system/cpu/online", tmp_path / "devices/system/cpu")
    sysfs = f"--path.sysfs={tmp_path}"
    result = run_binary("report", sysfs, "--sample=LLC_REFS:6000", "--", "touch", tmp_path / "ran")
    assert result.returncode == 1 and "--sample=cpu-clock" in result.stderr
    assert not (tmp_path / "ran").exists()
    assert "default event is cpu-clock" in run_binary("report", sysfs, "--", "true").stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "needs `-- COMMAND`, or --duration"),
        ("--duration=1s -- true", "either --duration or a command"),
        ("--sample=page-faults:0 -- true", "must be an integer"),
        ("--sample=cpu-clock:20000 -- true", "in nanoseconds"),
        ("--sample=cpu-clock:1ms -- true", "in nanoseconds"),
        ("--sample=page-fautls -- true", "Did you mean"),
        ("--sample=default -- true", "more than one event"),
        ("-e {faults,cs} -- true", "without braces"),
        ("-p 1 --cgroup=/", "only one of"),
        ("-p 1,x", "'x' is not a process ID"),
        ("-p 4194304", "there is no process 4194304"),
        ("--cgroup=/no/such", "there is no cgroup"),
        ("--pod=cart", "neither NAMESPACE/NAME"),
        ("--pod=a/b --path.container-logs=/none", "check --path.container-logs"),
        ("--cpus=8000 -- true", "check --cpus"),
    ],
)
def test_invalid_input_has_a_specific_error(arguments, message):
    result = run_binary("report", *arguments.split())
    assert result.returncode == 1 and message in result.stderr, result.stderr
