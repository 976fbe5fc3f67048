"""`top` against exporters that the tests start, in a real terminal and without one."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from support.accelerators import FakeAccelerators
from support.certificates import HASH, PASSWORD, make_certificate
from support.exporter import BINARY, Exporter, run_binary, wait_until
from support.loads import Load
from support.requirements import require
from support.tmux import Tmux

HOSTILE_NAME = "a\x1b]2;injected\x07\x1b[2J界"
ESCAPED_NAME = r"a\x1b]2;injected\x07\x1b[2J界"


@pytest.fixture
def tmux(tmp_path):
    require("tmux")
    with Tmux(tmp_path) as terminal:
        yield terminal


def get_url_flag(exporter, scheme="http"):
    return f"--url={scheme}://127.0.0.1:{exporter.port}"


def run_top(*flags, **options):
    return run_binary("top", "--interval=200ms", *flags, **{"input": "", **options})


def start_live_top(tmux, *flags):
    tmux.start_program(BINARY, "top", "--interval=200ms", *flags)


def list_rows(tmux, cgroups):
    """The names of the visible rows below `cgroups`, in order."""
    return re.findall(rf"\d  +{cgroups.name}/(\S+)$", tmux.capture_screen(), re.M)


def test_keys_and_resizing_in_a_terminal(cgroups, tmux):
    with (
        Exporter() as exporter,
        Load("join", cgroups.make_child(HOSTILE_NAME), "spin", 300),
        Load("join", cgroups.make_child("sleeper"), "sleep", 300),
    ):

        def wait_for_rows(*expected):
            wait_until(lambda: list_rows(tmux, cgroups) == list(expected), f"the rows {expected}")

        start_live_top(tmux, get_url_flag(exporter), f"--filter={cgroups.name}/")
        wait_for_rows(ESCAPED_NAME, "sleeper")
        assert "injected" not in tmux.get_variable("pane_title")
        tmux.send_keys("r")
        wait_for_rows("sleeper", ESCAPED_NAME)
        tmux.send_keys("Left")
        tmux.wait_for_text("WORKLOAD ^")
        wait_for_rows(ESCAPED_NAME, "sleeper")
        tmux.send_keys("Escape")
        tmux.wait_for_absence(' with "')
        tmux.send_keys("/", f"{cgroups.name}/SLEEP", "Enter")
        wait_for_rows("sleeper")

        tmux.run_command("resize-window", "-x", 30, "-y", 10)
        narrow_row = r"^ *0\.00  /hwperf-t\S*\.\.\S*/sleeper$"
        wait_until(lambda: re.search(narrow_row, tmux.capture_screen(), re.M), "the narrow row")
        assert tmux.capture_screen().splitlines()[9].startswith("1-1 of 1")


def test_an_outage_and_a_restart_in_a_terminal(root, tmux):
    with Exporter() as exporter:
        start_live_top(tmux, get_url_flag(exporter))
        tmux.wait_for_text("CPUS v")
        exporter.process.send_signal(signal.SIGSTOP)
        try:
            tmux.wait_for_text("The exporter is not responding")
            tmux.send_keys(">")
            tmux.wait_for_text("WAIT v")
        finally:
            exporter.process.send_signal(signal.SIGCONT)
        tmux.wait_for_absence("not responding")
    tmux.wait_for_text("refused")
    with Exporter(port=exporter.port):
        tmux.wait_for_absence("not responding")
        tmux.wait_for_text("WAIT v")


def test_the_terminal_is_restored(root, tmux):
    def get_state():
        flags = map(tmux.get_variable, ("alternate_on", "cursor_flag", "wrap_flag"))
        return tmux.get_terminal_mode(), *flags

    def list_jobs():
        shell = tmux.get_variable("pane_pid")
        return Path(f"/proc/{shell}/task/{shell}/children").read_text().split()

    def wait_for_restoration():
        wait_until(lambda: get_state() == initial_state, "the terminal's initial state")

    initial_state = get_state()
    with Exporter() as exporter:
        for end_program in (
            lambda: tmux.send_keys("q"),
            lambda: tmux.send_keys("C-c"),
            lambda: os.kill(int(list_jobs()[0]), signal.SIGTERM),
        ):
            start_live_top(tmux, get_url_flag(exporter))
            tmux.wait_for_text("q quit")
            assert all(now != before for now, before in zip(get_state(), initial_state))
            tmux.send_keys("C-z")
            wait_for_restoration()
            tmux.start_program("fg")
            tmux.wait_for_text("q quit")
            end_program()
            wait_for_restoration()
            wait_until(lambda: not list_jobs(), "top to exit")


def test_one_table_without_a_terminal(cgroups):
    with FakeAccelerators(backends=("nvml",)) as fakes, fakes.run_exporter() as exporter:
        trainer, *_ = fakes.start_steady_load(cgroups)
        with Load("join", fakes.create_pod(cgroups, "ml", "train-0", "loader"), "spin", 300):
            for label in ('comm="trainer"', 'container="loader"'):
                wait_until(lambda: label in exporter.scrape().text, f"a series with {label}")
            result = run_top(get_url_flag(exporter), "--filter=train-0")
        has_ipc = exporter.scrape().value("hwperf_event_available", event="instructions")
    assert result.returncode == 0, result.stderr
    assert "\x1b" not in result.stdout
    assert ("No IPC" in result.stdout) != has_ipc
    assert re.search(r"^ +\d\.\d\d .* ml/train-0/loader$", result.stdout, re.M)
    row = rf"8\.8GiB +nvidia/0 +{trainer.pid} +trainer .* ml/train-0/app$"
    assert re.search(row, result.stdout, re.M)
    assert "search-0" not in result.stdout


def test_rates_are_right_when_the_exporter_reuses_a_collection(root):
    with Exporter("--collect.min-interval=700ms") as exporter:
        overview = json.loads(run_top(get_url_flag(exporter), "--json").stdout)
    assert overview["interval_seconds"] > 0.4
    assert overview["busy_cpus"] + overview["idle_cpus"] == pytest.approx(os.cpu_count(), rel=0.4)
    workload_cpus = sum(row["cpus"] or 0 for row in overview["workloads"])
    assert 0 < workload_cpus <= overview["busy_cpus"] + 0.01


@pytest.fixture
def secure_exporter(root, tmp_path):
    """Requires a password and a client certificate. Its config file is `tmp_path`/config.yml."""
    make_certificate(tmp_path, "ca")
    make_certificate(tmp_path, "server", "ca", san="DNS:exporter.invalid")
    tls = {"cert_file": "server.crt", "key_file": "server.key", "client_ca_file": "ca.crt"}
    tls["client_auth_type"] = "RequireAndVerifyClientCert"
    web_config = {"tls_server_config": tls, "basic_auth_users": {"viewer": HASH}}
    (tmp_path / "web.yml").write_text(json.dumps(web_config))
    (tmp_path / "password").write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    config = {"web.config.file": f"{tmp_path}/web.yml", "web.telemetry-path": "/custom"}
    with Exporter(*(f"--{key}={value}" for key, value in config.items())) as exporter:
        config["web.listen-address"] = f"127.0.0.1:{exporter.port}"
        (tmp_path / "config.yml").write_text(json.dumps(config))
        yield exporter


def test_the_config_file_gives_the_address_path_tls_and_user(secure_exporter, tmp_path, tmux):
    variable = f"HWPERF_CONFIG_FILE={tmp_path}/config.yml"
    tmux.start_program("env", variable, BINARY, "top")
    tmux.wait_for_text("Password of viewer:")
    tmux.send_keys(PASSWORD, "Enter")
    tmux.wait_for_text("CPUS v")

    config_flag = f"--config.file={tmp_path}/config.yml"
    assert "CPUS" in run_top(config_flag, "--password-file=/dev/stdin", input=PASSWORD).stdout
    assert "needs a terminal, or --password-file" in run_top(config_flag).stderr
    assert "401" in run_top(config_flag, "--password-file=/dev/stdin", input="wrong").stderr


def test_the_servers_certificate_is_verified(secure_exporter, tmp_path):
    def run_with_password(*flags):
        return run_top("--user=viewer", "--password-file=password", *flags, cwd=tmp_path)

    url_flags = [get_url_flag(secure_exporter, "https"), "--web.telemetry-path=/custom"]
    client_flags = ["--tls.cert-file=server.crt", "--tls.key-file=server.key"]
    trusting_flags = [*url_flags, "--tls.ca-file=ca.crt"]
    assert "certificate is rejected" in run_with_password(*url_flags, *client_flags).stderr
    assert "mismatch" in run_with_password(*trusting_flags, *client_flags).stderr

    make_certificate(tmp_path, "other", "ca")
    (tmp_path / "other.yml").write_text(
        "tls_server_config: {cert_file: other.crt, key_file: other.key}"
    )
    result = run_with_password("--config.file=config.yml", "--web.config.file=other.yml")
    assert "not the one in --web.config.file" in result.stderr

    make_certificate(tmp_path, "server", "ca")
    wait_until(
        lambda: "CPUS" in run_with_password(*trusting_flags, *client_flags).stdout, "a table"
    )
    assert "--tls.cert-file" in run_with_password(*trusting_flags).stderr


def test_failures_give_status_1_and_their_cause():
    with Exporter("--collector.disable-defaults") as exporter:
        url_flag = get_url_flag(exporter)
        result = run_top(url_flag)
        assert (result.returncode, "collector is off" in result.stdout) == (1, True)
        assert "The metrics are at /metrics" in run_top(f"{url_flag}/wrong").stderr
        assert "not in the Prometheus text format" in run_top(f"{url_flag}/-/ready").stderr
    result = run_top(url_flag)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"{exporter.port}/metrics: cannot connect: Connection refused" in result.stderr
