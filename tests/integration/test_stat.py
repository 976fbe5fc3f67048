"""The stat command, compared with perf stat."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.exporter import BINARY, BUILD, run_binary, wait_until
from support.machines import write_fake_machine
from support.profiling import LOAD, start_paused_load, get_stat_values, get_unprivileged_prefix
from support.requirements import require

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.single_threaded]

EVENTS = "page-faults,task-clock"
PERF_STAT = ["perf", "stat", "-x,", "-e", EVENTS, "-o"]


@pytest.fixture(name="perf_cgroup")
def make_perf_cgroup(cgroups):
    """A cgroup that the kernel's cgroup events can count."""
    require("v2_perf_cgroups")
    return cgroups.make_child("job")


def run_stat(*arguments):
    result = run_binary("stat", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def read_perf_values(file):
    rows = (line.split(",") for line in file.read_text().splitlines() if "," in line)
    return {row[2]: float(row[0]) for row in rows}


def start_interval_stat(*arguments):
    command = [BINARY, "stat", "--json", "--interval=20ms", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def sum_intervals(lines, event):
    return sum(get_stat_values(json.loads(line))[event] for line in lines)


def run_csv_command(program, arguments):
    """Returns the fields of each line."""
    command = [program, "stat", "-x;", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    # With -A, perf 6.12 appends the PMU to an event's name, and perf 6.1 does not.
    text = result.stderr.replace(" [software];", ";") if program == "perf" else result.stderr
    return [line.split(";") for line in text.splitlines() if ";" in line]


def get_field_format(field):
    """Replaces the digits of a number, and drops the prefix of a rate's unit."""
    if re.fullmatch(r" *[\d.]+%?", field):
        return re.sub(r"\d", "0", re.sub(r"^ *\d+", "0", field))
    return re.sub(r"^[KMG]/sec$", "/sec", field)


# The forms in perf-stat(1), with software events and a command that has 10,000 page faults. A
# task's and a cgroup's page faults are compared; other tasks add to those of a CPU.
@pytest.mark.parametrize(
    "flags, compares_count",
    [
        ("-e page-faults,task-clock --", True),
        ("--event=faults --event faults:u,faults,{cs,minor-faults}", True),
        ("-e software/config=2,name=named/,software/config=99/,duration_time", True),
        ("-r 2 -e faults,task-clock,software/config=99/", True),
        ("-I60000 -e faults,task-clock,software/config=99/", True),
        ("-a -e faults,minor-faults -G CGROUP", True),
        ("-e faults -G CGROUP -a -e faults", True),
        ("-a -e faults,minor-faults,faults -G CGROUP,,CGROUP -r2", True),
        ("-a -e faults --for-each-cgroup CGROUP,/", True),
        ("-a -e cpu-clock,faults", False),
        ("-C 0 -e cpu-clock,faults", False),
        ("-aA --repeat=2 -ecpu-clock,software/config=99/", False),
        ("--all-cpus --no-aggr --interval-print 60000 -e faults --cgroup /", False),
    ],
)
def test_the_csv_is_perfs(flags, compares_count, perf_cgroup):
    cgroup = "/".join(perf_cgroup.parts[-2:])
    load = [LOAD, "join", perf_cgroup, "sleep", "0.01", "faults", "10000"]
    arguments = [*flags.replace("CGROUP", cgroup).split(), *load]
    actual, expected = (run_csv_command(program, arguments) for program in (BINARY, "perf"))
    assert expected
    assert [[*map(get_field_format, row)] for row in actual] == [
        [*map(get_field_format, row)] for row in expected
    ]
    if compares_count:
        index = 1 if "-I" in flags else 0
        assert int(actual[0][index]) == pytest.approx(int(expected[0][index]), rel=0.01)


@pytest.mark.parametrize(
    "flags",
    [
        "-I 100 --interval-count 2 -e cpu-clock -a",
        "--time 100 -e cpu-clock -a",
        "--timeout 100 -e faults sleep 60",
        "-e faults -p SLEEPING_PID sleep 0.01",
        "-e software/config=99/ true",
    ],
)
def test_a_measurement_ends_as_perfs_does(flags):
    with start_paused_load([LOAD], []) as load:
        wait_until(lambda: "pipe_read" in Path(f"/proc/{load.pid}/wchan").read_text(), "a read")
        arguments = flags.replace("SLEEPING_PID", str(load.pid)).split()
        actual, expected = (
            [[*map(get_field_format, row)] for row in run_csv_command(program, arguments)]
            for program in (BINARY, "perf")
        )
    assert expected and actual == expected


def test_a_csv_file_has_perfs_header_and_default_events(tmp_path):
    for _ in range(2):
        run_binary("stat", "-x", "\t", "-o", tmp_path / "out", "--append", "true", check=True)
    lines = (tmp_path / "out").read_text().splitlines()
    assert len(lines) == 20 and lines[0].startswith("# started on ") and lines[1] == ""
    assert [line.split("\t")[2].removesuffix(":u") for line in lines[2:10]] == [
        *("task-clock", "context-switches", "cpu-migrations", "page-faults"),
        *("cycles", "instructions", "branches", "branch-misses"),
    ]


@pytest.mark.parametrize(
    "command",
    [
        [LOAD, "faults", "30000"],
        [LOAD, "faults", "10000", "child", "faults", "10000", "child", "thread", "faults", "10000"],
        [sys.executable, "-S", "-c", f"import os; os.system('{LOAD} child faults 30000; true')"],
    ],
    ids=["command", "grandchildren", "system"],
)
def test_a_command_is_counted_as_perf_counts_it(command, tmp_path):
    actual = get_stat_values(run_stat("--event=page-faults", "--", *command))["page_faults"]
    subprocess.run([*PERF_STAT, tmp_path / "perf", *command], check=True)
    assert actual > 30_000
    assert actual == pytest.approx(read_perf_values(tmp_path / "perf")["page-faults"], rel=0.01)


def test_a_running_process_is_counted_with_its_threads_as_perf_counts_it(tmp_path):
    steps = ["faults", 10_000, "spin", 0.2, "thread", "faults", 10_000, "child", "faults", 10_000]
    with start_paused_load([LOAD, "faults", 5000, "thread", "thread"], steps) as load:
        # perf acknowledges on its control pipe once its counters are enabled.
        perf = [*PERF_STAT, tmp_path / "perf", "-p", str(load.pid), "-D-1", "--control"]
        (control_read, control_write), (ack_write, ack_read) = os.pipe(), reversed(os.pipe())
        with subprocess.Popen(
            [*perf, f"fd:{control_read},{ack_write}"], pass_fds=(control_read, ack_write)
        ) as perf_process, start_interval_stat(
            f"--event={EVENTS}", "--pid", load.pid
        ) as stat_process:
            os.close(ack_write)
            os.write(control_write, b"enable\n")
            assert os.read(ack_read, 5).startswith(b"ack")
            lines = [stat_process.stdout.readline()]
            load.finish()
            for process in (perf_process, stat_process):
                process.send_signal(signal.SIGINT)
            lines += stat_process.stdout.readlines()
        for fd in (control_read, control_write, ack_read):
            os.close(fd)
    expected = read_perf_values(tmp_path / "perf")
    assert stat_process.returncode == 0
    assert sum_intervals(lines, "page_faults") == pytest.approx(30_000, rel=0.01)
    assert sum_intervals(lines, "page_faults") == pytest.approx(expected["page-faults"], rel=0.01)
    seconds = sum_intervals(lines, "task_clock_seconds")
    assert seconds == pytest.approx(expected["task-clock"] / 1000, rel=0.01)


def test_counting_a_process_ends_with_the_process():
    with start_paused_load([LOAD], ["faults", 5000]) as load:
        with start_interval_stat("--event=faults", "--pid", load.pid) as stat_process:
            lines = [stat_process.stdout.readline()]
            load.finish()
            load.resume()
            lines += stat_process.stdout.readlines()
    assert get_stat_values(json.loads(lines[0])) == {"page_faults": 0}
    assert sum_intervals(lines, "page_faults") == pytest.approx(5000, abs=100)
    times = [json.loads(line)["time_seconds"] for line in lines]
    assert times == sorted(times) and times[0] >= 0.02


@pytest.mark.parametrize("path_form", ["label", "directory"])
def test_only_a_cgroup_and_its_descendants_are_counted(cgroups, path_form):
    require("v2_perf_cgroups")
    inner = cgroups.make_child("job/inner")
    path = cgroups.get_label("job") if path_form == "label" else inner.parent
    steps = ["faults", 7000, "join", inner, "sleep", 0.01, "faults", 20_000]
    result = run_binary("stat", "--json", "--event=faults", "--cgroup", path, "--", LOAD, *steps)
    assert result.returncode == 0, result.stderr
    assert get_stat_values(json.loads(result.stdout))["page_faults"] == pytest.approx(
        20_000, rel=0.01
    )


def test_several_processes_are_counted_until_the_last_exits():
    with start_paused_load([LOAD], ["faults", 5000]) as first, start_paused_load(
        [LOAD], ["faults", 3000]
    ) as second:
        pids = f"{first.pid},{second.pid},{first.pid}"
        with start_interval_stat("-e", "faults", "-p", pids) as stat_process:
            lines = [stat_process.stdout.readline()]
            for load in (first, second):
                load.finish()
                load.resume()
                load.process.wait()
            lines += stat_process.stdout.readlines()
    assert sum_intervals(lines, "page_faults") == pytest.approx(8000, abs=200)


def test_cpu_time_and_rates_are_printed():
    document = run_stat("-e", EVENTS, LOAD, "spin", 0.1, "sleep", 0.1)
    faults, clock = document["events"]
    elapsed = document["elapsed_seconds"]
    cpu_seconds = document["user_seconds"] + document["system_seconds"]
    assert 0.1 <= cpu_seconds <= elapsed - 0.09
    assert document["metrics"] == {"cpus_utilized": pytest.approx(clock["value"] / elapsed)}
    assert faults["per_second"] == pytest.approx(faults["value"] / elapsed)
    text = run_binary("stat", "true").stderr
    assert all(name in text for name in ("cpus_utilized", "user_seconds", "system_seconds"))


def test_each_cpu_has_its_own_counts():
    cpus = sorted(os.sched_getaffinity(0))
    document = run_stat("-aA", "-e", "faults", LOAD, "cpu", cpus[-1], "faults", 20_000)
    faults = {scope["cpu"]: get_stat_values(scope)["page_faults"] for scope in document["scopes"]}
    assert set(faults) >= set(cpus) and faults[cpus[-1]] >= 20_000


def test_the_sets_and_uncore_boxes_of_a_fake_pmu_are_combined(tmp_path):
    """Each of these events of the fake PMU counts nanoseconds."""
    flags = write_fake_machine("sapphire_rapids", tmp_path)
    shutil.copy("/sys/devices/system/cpu/online", tmp_path / "sys/devices/system/cpu")
    environment = {
        **os.environ,
        "LD_PRELOAD": str(BUILD / "tests/fakes/pmu/libfake_pmu.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    events = "--event=topdown,flops,dram_read_bytes,cpu-clock"
    result = run_binary("stat", "--json", *flags, "-C0", events, "--duration=0.3s", env=environment)
    document = json.loads(result.stdout)
    values, metrics = get_stat_values(document), document["metrics"]
    percentages = [value for name, value in metrics.items() if name.startswith("topdown_")]
    assert len(percentages) == 4 and sum(percentages) == pytest.approx(100)
    operations = sum(value for name, value in values.items() if name.startswith("fp_ops"))
    assert metrics["fp_ops_per_second"] == pytest.approx(operations / document["elapsed_seconds"])
    box_count = values["dram_read_bytes"] / 64 / (1e9 * values["clock_seconds"])
    assert round(box_count) == 2


@pytest.fixture(name="set_uid_load")
def copy_set_uid_load(tmp_path):
    require("set_uid")
    program = shutil.copy(LOAD, tmp_path / "load")
    os.chown(program, 61235, 61235)
    os.chmod(program, 0o4755)
    return program


def test_a_set_uid_command_is_not_counted(set_uid_load):
    command = ["-e", "faults", set_uid_load, "faults", 10]
    (event,) = json.loads(run_binary("stat", "--json", *command).stdout)["events"]
    assert event["value"] is None and "set-user-ID" in event["detail"]
    assert run_binary("stat", "-x,", *command).stderr.endswith("<not counted>,,faults,0,0.00,,\n")


def test_a_set_uid_child_lowers_the_counted_share(set_uid_load):
    result = run_binary("stat", "--json", "-e", "faults", "env", set_uid_load, "spin", 0.2)
    document = json.loads(result.stdout)
    assert document["events"][0]["counted_share"] < 0.5
    assert "set-user-ID" in document["notes"][0]


def test_a_process_is_not_counted_after_it_executes_a_set_uid_program(set_uid_load):
    with start_paused_load([LOAD], ["exec", set_uid_load, "spin", 0.2]) as load:
        with start_interval_stat("-e", "faults", "-p", load.pid) as stat_process:
            stat_process.stdout.readline()
            load.finish()
            load.resume()
            (event,) = json.loads(stat_process.stdout.readlines()[-1])["events"]
    assert event["value"] is None and "set-user-ID" in event["detail"]


def test_a_recreated_cgroup_is_not_counted_and_then_reopened(perf_cgroup):
    def read_event():
        return json.loads(stat_process.stdout.readline())["events"][0]

    with start_interval_stat("-e", "faults", "-G", perf_cgroup, "--duration=30s") as stat_process:
        assert read_event()["value"] == 0
        perf_cgroup.rmdir()
        perf_cgroup.mkdir()
        while (event := read_event())["value"] is not None:
            pass
        assert "was removed" in event["detail"]
        while read_event()["value"] is None:
            pass
        subprocess.run([LOAD, "join", perf_cgroup, "sleep", "0.01", "faults", "5000"], check=True)
        stat_process.terminate()
        lines = stat_process.stdout.readlines()
    assert sum_intervals(lines, "page_faults") == pytest.approx(5000, rel=0.1)


def test_the_events_of_a_cadvisor_file_are_counted(tmp_path):
    (tmp_path / "events.json").write_text('{"core": {"events": ["page-faults"]}}')
    document = run_stat(
        "--perf-events-config", tmp_path / "events.json", "--", LOAD, "faults", 5000
    )
    assert get_stat_values(document) == {"page_faults": pytest.approx(5100, abs=100)}


def test_repeat_gives_mean_and_standard_deviation(tmp_path):
    script = f"echo >>{tmp_path}/runs; exec {LOAD} faults $(wc -l <{tmp_path}/runs)0000"
    document = run_stat("--event=faults", "--repeat=3", "--", "sh", "-c", script)
    (event,) = document["events"]
    assert document["runs"] == 3
    assert event["value"] == pytest.approx(20_000, abs=1000)
    assert event["stddev"] == pytest.approx(10_000, abs=100)
    assert event["max"] - event["min"] == pytest.approx(20_000, abs=100)


def test_the_table_is_separate_from_the_commands_stdout(tmp_path):
    result = run_binary("stat", "--repeat=2", "--", "echo", "\x1b[2Jword")
    assert result.stdout == "\x1b[2Jword\n" * 2
    assert "\x1b" not in result.stderr
    assert re.search(
        r"^ *\d+ +page_faults +100\.0% +[\d.]+k? +\+-[\d.]+%$", result.stderr, re.MULTILINE
    )
    as_json = run_binary("stat", "--json", "--", "echo", "word")
    assert as_json.stderr == "word\n" and json.loads(as_json.stdout)["exit_status"] == 0
    to_file = run_binary("stat", "--json", "--output", tmp_path / "out", "--", "echo", "word")
    assert to_file.stdout == "word\n" and json.loads((tmp_path / "out").read_text())["runs"] == 1


def test_intervals_are_printed_as_lines():
    text = run_binary(
        "stat", "--event=faults", "--interval=50ms", "--", LOAD, "faults", 5000
    ).stderr
    counts = re.findall(
        r"^ *\d+\.\d{3} +([\d,]+) +page_faults +100\.0% +[\d.]+[kM]?$", text, re.MULTILINE
    )
    assert sum(int(count.replace(",", "")) for count in counts) == pytest.approx(5100, abs=100)


@pytest.mark.parametrize(
    "command, status",
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -KILL $$"], 137),
        (["no-such-program"], 127),
        ([__file__], 126),
    ],
)
def test_the_exit_status_is_the_commands(command, status):
    assert run_binary("stat", "--", *command).returncode == status


def test_a_signal_reaches_the_command_and_the_counts_are_still_printed():
    with start_paused_load(
        [BINARY, "stat", "--", LOAD], [], stderr=subprocess.PIPE
    ) as stat_process:
        stat_process.process.terminate()
        assert "page_faults" in stat_process.process.stderr.read()
    assert stat_process.process.returncode == 128 + signal.SIGTERM


def test_the_command_starts_as_it_would_without_stat():
    print_state = ["sh", "-c", "ulimit -n; ls /proc/$$/fd; exec grep SigBlk /proc/self/status"]
    prlimit = ["prlimit", "--nofile=100:", "--"]
    expected = subprocess.check_output([*prlimit, *print_state])
    for tool in (["stat"], ["stat", f"--pid={os.getpid()}"], ["report"]):
        command = [*prlimit, BINARY, *tool, "--output=/dev/null", "--", *print_state]
        assert subprocess.check_output(command) == expected


def test_an_unprivileged_user_counts_user_space_with_a_note():
    command = [*get_unprivileged_prefix(), BINARY, "stat"]
    load = ["--", LOAD, "sleep", "0.001", "faults", "5000"]
    document = json.loads(subprocess.check_output([*command, "--json", *load]))
    assert document["user_space_only"]
    assert get_stat_values(document)["page_faults"] == pytest.approx(5100, abs=100)
    assert get_stat_values(document)["context_switches"] is None  # It would be a false 0.
    text = subprocess.run([*command, *load], capture_output=True, text=True).stderr
    assert "Only user space is counted" in text
    other_process = subprocess.run(
        [*command, f"--pid={os.getpid()}"], capture_output=True, text=True
    )
    assert other_process.returncode == 1 and "CAP_PERFMON" in other_process.stderr


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("", "needs a command, -p PID, -G CGROUP or -a"),
        ("-t 1 true", "unknown flag '-t'. See"),
        ("-C 8000 true", "none of the CPUs 8000 is online"),
        ("-e cylces -- true", "unknown event 'cylces'"),
        ("-e cs:u -- true", "only in the kernel"),
        ("--sample=cs -- true", "from --event"),
        ("--path.procfs=/nope -- true", "--path.procfs: nothing is mounted"),
        ("--pid=2000000000", "there is no process"),
        ("--cgroup=/no/such/cgroup", "there is no cgroup"),
        ("--pid=1 --cgroup=/", "either --pid or --cgroup"),
        ("--repeat=2 --interval=1s -- true", "either --repeat or --interval"),
        ("--repeat=2 --pid=1", "needs a command or --duration"),
        ("--cpus=0 -- true", "only with --cgroup"),
        ("--event=a=faults,a=cs -- true", "both named a"),
        ("--output=/no/such/file -- true", "cannot write /no/such/file"),
        ("--output=/dev/full -- true", "No space left"),
    ],
)
def test_invalid_input_has_a_specific_error(arguments, message):
    result = run_binary("stat", *arguments.split())
    assert result.returncode == 1 and message in result.stderr, result.stderr
