"""Drives the profiling loads, and parses the output of stat, report, perf and the region probe."""

import collections
import contextlib
import json
import os
import re
import subprocess

import pytest

from support.exporter import BINARY, LOADS, run_binary
from support.requirements import require

LOAD = LOADS / "load"
TWO_LIBRARIES = LOADS / "profiling/two_libraries"
TWO_FUNCTIONS = {
    linkage: LOADS / f"profiling/two_functions_{linkage}" for linkage in ("static", "pie", "shared")
}
THREE_QUARTERS = "libthree_quarters.so"
ONE_QUARTER = "libone_quarter.so"
FUNCTIONS = ("burn_three_quarters", "burn_one_quarter")
PERF_RECORD = ["perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-e", "cpu-clock", "-o"]


class PausedLoad:
    """A load that is given `print ready wait` before its steps and `print done` after them."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid
        self.expect_line("ready")

    def expect_line(self, expected):
        assert self.process.stdout.readline().strip() == expected

    def resume(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self):
        self.resume()
        self.expect_line("done")


@contextlib.contextmanager
def start_paused_load(command_prefix, steps, **options):
    """Runs `command_prefix`, which may end in steps, and pauses it before `steps`."""
    command = [*command_prefix, "print", "ready", "wait", *steps, "print", "done", "wait"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*map(str, command)], **pipes, **options) as process:
        yield PausedLoad(process)


def get_unprivileged_prefix():
    """A command prefix after which the kernel allows counting only one's own user space."""
    require("paranoid_2")
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def read_perf_percentages(data, command, key="dso"):
    report = ["perf", "report", "-q", "-i", data, "--stdio", f"--sort={key}", f"--comms={command}"]
    text = subprocess.check_output(report, text=True, stderr=subprocess.DEVNULL)
    return {name: float(n) for n, name in re.findall(r"([\d.]+)% +(?:\[.\] )?(\S+)", text)}


def assert_three_to_one(amounts, perf_amounts=None, names=(THREE_QUARTERS, ONE_QUARTER)):
    """The two `names` have nearly all that is attributed to the program, as 75% and 25%.

    The rest is the loader and the kernel, whose fraction grows with the load on the machine.
    """

    larger, smaller = names

    def get_larger_percentage(values):
        return 100 * values[larger] / (values[larger] + values[smaller])

    assert amounts[larger] + amounts[smaller] > 0.85 * sum(amounts.values()), amounts
    assert get_larger_percentage(amounts) == pytest.approx(75, abs=2), amounts
    if perf_amounts:
        assert get_larger_percentage(amounts) == pytest.approx(
            get_larger_percentage(perf_amounts), abs=2
        )


def get_library_estimates(report, executable="two_libraries", event=0):
    (entry,) = (e for e in report["events"][event]["executables"] if e["executable"] == executable)
    return {library["library"]: library["estimate"] for library in entry["libraries"]}


def get_function_estimates(report, executable, library=None):
    """Sums over the executable's libraries, unless `library` selects one."""
    (entry,) = (e for e in report["events"][0]["executables"] if e["executable"] == executable)
    estimates = collections.Counter()
    for row in entry["libraries"]:
        if library in (None, row["library"]):
            for function in row.get("functions", [{**row, "function": "[unknown]"}]):
                estimates[function["function"]] += function["estimate"]
    return estimates


def run_report(*arguments):
    result = run_binary("report", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def run_report_during(action, *arguments, prefix=()):
    """Samples every page fault while `action` runs. The command marks the start and the end."""
    command = [*prefix, BINARY, "report", "--json", "--sample=faults:1", *map(str, arguments)]
    command += ["--", LOAD, "print", "sampling", "wait"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stderr.readline() == "sampling\n"
        action()
        return json.loads(process.communicate("\n")[0])


def get_stat_values(document):
    return {event["event"]: event["value"] for event in document["events"]}


def parse_probe_lines(output):
    """The region probe's fields, by way and length."""
    lines = (dict(re.findall(r"(\w+)=(\S+)", line)) for line in output.splitlines())
    return {(line["way"], int(line.get("length", 0))): line for line in lines}
