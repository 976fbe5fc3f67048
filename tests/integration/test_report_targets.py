"""The report command attached to running processes, a cgroup or a pod."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support.exporter import BINARY, run_binary, wait_until
from support.pods import add_container, link_container
from support.profiling import (
    FUNCTIONS,
    LOAD,
    THREE_QUARTERS,
    TWO_FUNCTIONS,
    TWO_LIBRARIES,
    get_function_estimates,
    get_library_estimates,
    get_unprivileged_prefix,
    run_report_during,
    start_paused_load,
)

pytestmark = [pytest.mark.usefixtures("root"), pytest.mark.single_threaded]


def finish_all(*loads):
    return lambda: [load.finish() for load in loads]


@pytest.mark.parametrize(
    "initial_steps", [["thread"], ["orphan"]], ids=["second thread", "main thread ended"]
)
def test_pids_select_their_threads_and_new_children_and_nothing_else(initial_steps):
    program = TWO_FUNCTIONS["pie"]
    with contextlib.ExitStack() as stack:
        first, second, unrelated = (
            stack.enter_context(start_paused_load([program, *initial_steps], steps))
            for steps in (["faults", 400], ["fork", "faults", 4000], ["faults", 800])
        )
        document = run_report_during(
            finish_all(first, second, unrelated), "--symbols", "-p", f"{first.pid},{second.pid}"
        )
    estimates = get_function_estimates(document, program.name)
    assert [estimates[name] for name in FUNCTIONS] == pytest.approx([3300, 1100], abs=8)


def test_an_unprivileged_user_attaches_to_an_own_process():
    prefix = get_unprivileged_prefix()
    with start_paused_load([*prefix, TWO_FUNCTIONS["shared"]], ["faults", 400]) as load:
        document = run_report_during(load.finish, "--symbols", f"--pid={load.pid}", prefix=prefix)
    estimates = get_function_estimates(document, "two_functions_shared")
    assert [estimates[name] for name in FUNCTIONS] == pytest.approx([300, 100], abs=4)


def test_sampling_ends_when_the_process_exits():
    with subprocess.Popen([TWO_LIBRARIES, "spin", "600"]) as load:
        try:
            command = [BINARY, "report", "--json", "-e", "cpu-clock,faults", "-p", str(load.pid)]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                wait_until(lambda: is_waiting_for_samples(process.pid), "report to attach")
                load.send_signal(signal.SIGKILL)
                document = json.loads(process.communicate(timeout=60)[0])
        finally:
            load.kill()
    assert [event["event"] for event in document["events"]] == ["clock_seconds", "page_faults"]


def is_waiting_for_samples(pid):
    """report blocks in epoll_wait, on the descriptor of its sampler, only once it has attached."""
    call = Path(f"/proc/{pid}/syscall").read_text().split()
    with contextlib.suppress(OSError):
        return len(call) > 3 and "eventpoll" in os.readlink(f"/proc/{pid}/fd/{int(call[1], 16)}")


def start_in_cgroup(directory, faults):
    return start_paused_load([LOAD, "join", directory, "exec", TWO_LIBRARIES], ["faults", faults])


def test_a_cgroup_selects_its_descendants_and_nothing_else(cgroups):
    with start_in_cgroup(cgroups.make_child("a/nested"), 400) as inside:
        with start_in_cgroup(cgroups.make_child("b"), 4000) as outside:
            document = run_report_during(
                finish_all(inside, outside), "--cgroup", cgroups.get_label("a")
            )
    assert get_library_estimates(document)[THREE_QUARTERS] == pytest.approx(300, abs=6)


@pytest.mark.parametrize("name, expected", [("shop/cart-1", 3300), ("shop/cart-1/app", 300)])
def test_a_pod_or_its_newest_container_is_selected_by_name(cgroups, tmp_path, name, expected):
    _, app, sidecar = (add_container(cgroups, id_digit) for id_digit in "cab")
    for id_digit, container in (("c", "app"), ("a", "app"), ("b", "sidecar")):
        link_container(tmp_path, id_digit, container)
    logs = f"--path.container-logs={tmp_path}"
    with start_in_cgroup(app, 400) as first, start_in_cgroup(sidecar, 4000) as second:
        document = run_report_during(finish_all(first, second), logs, f"--pod={name}")
    assert get_library_estimates(document)[THREE_QUARTERS] == pytest.approx(expected, abs=12)
    misspelled = run_binary("report", logs, "--pod", name.replace("cart", "card"))
    assert f"is not running on this node. Did you mean {name}" in misspelled.stderr
