"""A standard error that is closed, has no reader or is full."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from support.accelerators import FakeAccelerators
from support.exporter import BINARY, Exporter, run_binary, wait_until

RELOAD_TIME = "hwperf_config_last_reload_success_timestamp_seconds"
CLOSE_DESCRIPTORS = ("sh", "-c", 'exec "$@" <&- >&- 2>&-', "-")


class UnloggedExporter(Exporter):
    """An exporter whose port is found in procfs, because its log cannot be read."""

    def _find_listen_address(self):
        assert self.process.poll() is None
        links = set()
        for path in Path(f"/proc/{self.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.add(os.readlink(path))
        for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
            fields = line.split()
            if fields[3] == "0A" and f"socket:[{fields[9]}]" in links:
                return None, int(fields[1].split(":")[1], 16)
        return None

    def reload(self):
        previous_time = self.scrape().value(RELOAD_TIME)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.scrape().value(RELOAD_TIME) > previous_time, "the reload")


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "stderr")
    return tmp_path / "stderr"


def open_nonblocking(path, mode):
    return open(path, mode, buffering=0, opener=lambda *a: os.open(a[0], a[1] | os.O_NONBLOCK))


def fill_pipe(path):
    with open_nonblocking(path, "wb") as writer:
        while writer.write(b"\n" * 4096):
            pass


def make_redirect_prefix(path):
    return ("sh", "-c", 'exec "$@" 2>"$0"', path)


@pytest.mark.parametrize("state", ["closed", "no reader", "full"])
def test_scrapes_reloads_the_worker_and_the_exit_do_not_depend_on_it(fifo, state):
    with FakeAccelerators(backends=["nvml"]) as fakes, open_nonblocking(fifo, "rb") as reader:
        if state == "full":
            fill_pipe(fifo)
        prefix = CLOSE_DESCRIPTORS if state == "closed" else make_redirect_prefix(fifo)
        env = {**fakes.env, "HWPERF_FAKE_STDERR": "a vendor's message\n"}
        flags = (*fakes.flags, "--no-collector.workload", "--accelerator.interval=200ms")
        with UnloggedExporter(*flags, prefix=prefix, env=env) as exporter:
            if state == "no reader":
                reader.close()
                fakes.set_scenario()  # The fake library writes when it reads its scenario.
            with socket.create_connection(("127.0.0.1", exporter.port)) as client:
                exporter.reload()
                client.sendall(b"GET /-/healthy HTTP/1.0\r\n\r\n")
                assert client.recv(100).startswith(b"HTTP/1.")
            fakes.add_load(percent=50)
            busy = "hwperf_accelerator_busy_seconds_total"
            wait_until(lambda: exporter.scrape().sum(busy) > 0, "the worker's readings")
            assert exporter.scrape().sum("hwperf_accelerator_backend_failures_total") == 0
            assert exporter.stop() == 0


def test_a_startup_error_ends_the_exporter_although_the_pipe_is_full(fifo):
    with open_nonblocking(fifo, "rb"):
        fill_pipe(fifo)
        command = [*make_redirect_prefix(fifo), BINARY, "--config.file=/nonexistent"]
        assert subprocess.run(command, timeout=20).returncode == 1


def test_dropped_lines_are_reported_to_the_next_reader(fifo):
    flags = ("--collector.disable-defaults",)
    with open_nonblocking(fifo, "rb") as reader:
        exporter = UnloggedExporter(*flags, prefix=make_redirect_prefix(fifo))
        wait_until(reader.read, "the first line")
    with exporter:
        # The first two have logged their lines once the third is visible in a scrape.
        exporter.reload()
        exporter.reload()
        exporter.reload()
        with open_nonblocking(fifo, "rb") as reader:
            assert exporter.stop() == 0
            log = reader.read().decode()
    assert re.search(r"dropped log lines.* count=[23]\n", log)
    assert "msg=exiting" in log


def test_a_vendor_library_writes_to_the_log_in_its_format():
    with FakeAccelerators(backends=["nvml"]) as fakes:
        fakes.env["HWPERF_FAKE_STDERR"] = "a vendor's message\n"
        with fakes.run_exporter("--log.format=json", "--no-collector.workload") as exporter:
            pass
    lines = [json.loads(line) for line in exporter.log.splitlines()]
    assert "a vendor's message" in [line.get("line") for line in lines]


def test_commands_keep_the_ordinary_behaviour(tmp_path):
    def run_with_closed_descriptors(*arguments):
        return subprocess.run([*CLOSE_DESCRIPTORS, BINARY, *arguments], timeout=60).returncode

    assert run_with_closed_descriptors("stat", "true") == 1
    assert run_with_closed_descriptors("--version") == 1
    output = tmp_path / "output"
    is_stderr_closed = ("sh", "-c", "! test -e /proc/$$/fd/2")
    assert run_with_closed_descriptors("stat", "-o", output, *is_stderr_closed) == 0
    assert "page" in output.read_text()

    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w") as pipe:
        assert run_binary("--help", capture_output=False, stdout=pipe).returncode == -signal.SIGPIPE
