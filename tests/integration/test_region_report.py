"""The report that the region library's C API writes at exit."""

import json
import os
import re
import signal
import socket
import subprocess

import pytest

from support.exporter import LOADS

STEPS = LOADS / "region/region_steps"
RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")
# Sanitizers fault in pages of their own, and a forked child copies the pages that it writes.
FAULT_TOLERANCE = 500


def start_steps(steps, variables=None, stderr=subprocess.PIPE, cwd=None, **settings):
    """`settings` are HWPERF_REGION_ variables, by their lower-case suffix."""
    environment = {name: value for name, value in os.environ.items() if name not in RANK_VARIABLES}
    for name, value in {"events": "faults", **settings}.items():
        environment[f"HWPERF_REGION_{name.upper()}"] = str(value)
    # TSan otherwise sleeps for a second at exit.
    environment["TSAN_OPTIONS"] = environment.get("TSAN_OPTIONS", "") + " atexit_sleep_ms=0"
    environment.update(variables or {})
    options = {"stdout": subprocess.PIPE, "stderr": stderr, "cwd": cwd, "text": True}
    return subprocess.Popen([STEPS, *steps.split()], env=environment, process_group=0, **options)


def run_steps(steps, **options):
    """Returns standard output, which has a line for each failed call, and standard error."""
    process = start_steps(steps, **options)
    try:
        output = process.communicate(timeout=60)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    assert process.returncode == 0, output
    return output


def parse_reports(text):
    return [json.loads(line) for line in text.splitlines()]


def get_field_by_region(report, field):
    return {region["region"]: region[field] for region in report["regions"]}


def get_fault_counts(report):
    return {
        name: events[0]["value"] for name, events in get_field_by_region(report, "events").items()
    }


def test_the_default_is_a_table_on_standard_error(root):
    stdout, stderr = run_steps("begin a faults 3000 end a thread 4 begin a end a")
    title, header, row = stderr.strip().splitlines()
    assert stdout == "" and re.fullmatch(r"hwperf regions of region_steps, PID \d+ on \S+", title)
    cells = dict(zip(header.split(), row.split()))
    assert (cells["region"], cells["calls"], cells["threads"]) == ("a", "2", "2")
    assert int(cells["page_faults"].replace(",", "")) == pytest.approx(3000, abs=FAULT_TOLERANCE)
    assert float(cells["seconds"]) / 2 <= float(cells["max/thread"]) <= float(cells["seconds"])


@pytest.mark.parametrize("steps, settings", [("events cs", {}), ("regions 1", {"format": "NONE "})])
def test_no_report_without_a_region_or_with_the_format_none(steps, settings):
    assert run_steps(steps, **settings) == ("", "")


def test_calls_override_the_environment(tmp_path):
    steps = "events task-clock output set.json json begin a end a"
    assert run_steps(steps, cwd=tmp_path, events="cylces", output="variable.txt") == ("", "")
    assert os.listdir(tmp_path) == ["set.json"]
    (region,) = json.loads((tmp_path / "set.json").read_text())["regions"]
    assert len(region["events"]) == 1 and "clock" in region["events"][0]["event"]


def test_a_forked_child_reports_only_its_own_calls(root):
    steps = "thread 4 begin old end old begin a faults 4000 end a begin b "
    steps += "fork 6 begin a faults 1000 end a fork 0 end b"
    child, parent = parse_reports(run_steps(steps, format="json")[1])
    assert child["pid"] != parent["pid"]
    assert get_field_by_region(child, "calls") == {"a": 1}
    assert get_field_by_region(parent, "calls") == {"a": 1, "b": 1, "old": 1}
    assert get_fault_counts(child)["a"] == pytest.approx(1000, abs=FAULT_TOLERANCE)
    assert get_fault_counts(parent)["a"] == pytest.approx(4000, abs=FAULT_TOLERANCE)


@pytest.mark.release_only  # LSan reports the other thread's state as leaked in a child.
def test_fork_and_exit_while_another_thread_uses_the_api():
    steps = "regions 1 background " + "fork 4 begin a end a " * 20
    *children, _ = parse_reports(run_steps(steps, format="json")[1])
    assert [get_field_by_region(child, "calls") for child in children] == [{"a": 1}] * 20


@pytest.mark.parametrize("destination", ["file", "pipe"])
def test_concurrent_ranks_do_not_interleave(tmp_path, destination):
    """Each report is larger than a pipe's capacity."""
    settings = {"output": tmp_path / "all.json"} if destination == "file" else {"format": "json"}
    read_fd, write_fd = os.pipe()
    ranks = [
        start_steps("regions 500", {variable: str(rank)}, write_fd, **settings)
        for rank, variable in enumerate(RANK_VARIABLES)
    ]
    os.close(write_fd)
    with open(read_fd) as pipe:
        text = pipe.read()
    assert [process.communicate()[0] for process in ranks] == [""] * 4
    reports = parse_reports(settings["output"].read_text() if destination == "file" else text)
    assert {report["pid"]: (report["rank"], len(report["regions"])) for report in reports} == {
        process.pid: (rank, 500) for rank, process in enumerate(ranks)
    }


def test_placeholders_give_each_process_a_file_in_the_initial_directory(tmp_path):
    variables = {"PMI_RANK": "7", "SLURM_PROCID": "0"}
    steps = "regions 1 chdir .. fork 2 regions 1"
    run_steps(steps, variables=variables, cwd=tmp_path, output="%h-%r-%p.json")
    assert len(os.listdir(tmp_path)) == 2
    for path in tmp_path.iterdir():
        assert path.name == f"{socket.gethostname()}-7-{json.loads(path.read_text())['pid']}.json"


def test_the_final_report_has_atexit_handlers_and_unfinished_calls():
    steps = "atexit begin open thread 2 begin open report"
    first, final = parse_reports(run_steps(steps, format="json")[1])
    assert get_field_by_region(first, "calls") == {"open": 0}
    assert get_field_by_region(final, "calls") == {"atexit": 1, "open": 0}
    assert get_field_by_region(final, "unfinished_calls") == {"atexit": 0, "open": 2}


def test_the_report_names_the_cause_of_failed_calls():
    stdout, stderr = run_steps("begin a end a begin a", events="cylces")
    assert [line[0] for line in stdout.splitlines()] == ["2", "3", "2"]
    assert re.search(r"Failed calls: 3\. The first: HWPERF_REGION_EVENTS: .*cylces.*cycles", stderr)


@pytest.mark.parametrize(
    "settings, expected",
    [
        ({"output": "missing/out.txt"}, "missing/out.txt: No such file or directory"),
        ({"format": "xml"}, "HWPERF_REGION_FORMAT: unknown report format 'xml'"),
    ],
)
def test_an_unusable_output_loses_no_result(tmp_path, settings, expected):
    _, stderr = run_steps("begin a end a", cwd=tmp_path, **settings)
    assert expected in stderr and re.search(r"^a +1 +1 ", stderr, re.MULTILINE)
