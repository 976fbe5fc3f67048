"""The accelerator collector and its workers, over fake libraries loaded as the real ones are."""

import contextlib
import ctypes
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from support.accelerators import (
    PREFIX,
    FakeAccelerators,
    assert_busy_time_sums,
    get_library_path,
    list_worker_pids,
)
from support.exporter import (
    BINARY,
    ROOT,
    TOOLS,
    Exporter,
    check_with_promtool,
    run_binary,
    wait_until,
)
from support.measure import count_descriptors

ONLY_ACCELERATOR = ("--collector.disable-defaults", "--collector.accelerator")
FAST_TIMING = ("--accelerator.interval=200ms", "--accelerator.timeout=1s")
FIRST_GPU = {"vendor": "nvidia", "device": "0"}
COMPUTE = {**FIRST_GPU, "engine": "compute"}
HANG = "hang call=nvmlDeviceGetMemoryInfo_v2"

# Outside that namespace, no process is named.
pytestmark = pytest.mark.requires("host_pid_namespace")


class CheckedScraper:
    """Scrapes, and checks each time the busy-time sums and that no counter has decreased."""

    def __init__(self, exporter):
        self.exporter = exporter
        self._max_values = {}

    def scrape(self):
        scrape = self.exporter.scrape()
        assert scrape.value("hwperf_scrape_collector_success", collector="accelerator") == 1
        assert_busy_time_sums(scrape)
        for name, rows in scrape.families.items():
            if not (name.startswith(PREFIX) and name.endswith("_total")):
                continue
            for labels, value in rows:
                key = (name, frozenset(labels.items()))
                assert value >= self._max_values.get(key, 0), key
                self._max_values[key] = value
        return scrape

    def wait_for_sum(self, family, condition, **labels):
        """Returns the first scrape whose sum of the matching series satisfies `condition`."""

        def scrape_if_satisfied():
            scrape = self.scrape()
            return condition(scrape.sum(PREFIX + family, **labels)) and scrape

        return wait_until(scrape_if_satisfied, f"{family} {labels}")

    def wait_for_increase(self, family, by=0.1, **labels):
        start = self.scrape().sum(PREFIX + family, **labels)
        return self.wait_for_sum(family, lambda value: value > start + by, **labels)


@pytest.fixture
def nvml():
    with FakeAccelerators(backends=["nvml"]) as fakes:
        fakes.start_job("trainer", percent=50)
        fakes.start_job("other", device=1, percent=50)
        yield fakes


@contextlib.contextmanager
def run_exporter(fakes, *flags, timing=FAST_TIMING[:1]):
    with fakes.run_exporter(*ONLY_ACCELERATOR, *timing, *flags) as exporter:
        scraper = CheckedScraper(exporter)
        scraper.wait_for_increase("process_busy_seconds_total", **COMPUTE)
        yield scraper


def run_doctor(*flags, **options):
    result = run_binary("doctor", "--json", *ONLY_ACCELERATOR, *flags, **options)
    assert result.returncode == 0, result.stderr
    diagnostics = json.loads(result.stdout)["findings"]
    return {f["subject"]: f for f in diagnostics if f["section"] == "collector accelerator"}


def has_exited(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def test_three_pods_share_a_device(cgroups):
    percent_by_pod = {"train-0": 40, "train-1": 25, "no-request": 15}
    with FakeAccelerators(devices=1) as fakes:
        for pod, percent in percent_by_pod.items():
            fakes.start_job(
                f'a"\\{pod}', fakes.create_pod(cgroups, "ml", pod), percent=percent, mib=1
            )
        fakes.add_load(percent=10)
        with run_exporter(fakes) as scraper:
            before = scraper.wait_for_increase("observed_seconds_total", by=1)
            after = scraper.wait_for_increase("observed_seconds_total", by=3)

    def get_increase(family, **labels):
        return after.value(PREFIX + family, **labels) - before.value(PREFIX + family, **labels)

    def get_rate(family, **labels):
        return get_increase(family, **labels) / get_increase(
            "observed_seconds_total", vendor=labels["vendor"]
        )

    for vendor in ("nvidia", "cambricon"):
        selector = {"vendor": vendor, "engine": "compute"}
        # NVML's samples are a sixth of a second apart, a large part of this short window.
        for pod, percent in percent_by_pod.items():
            expected = approx(percent / 100, rel=0.25)
            assert (
                get_rate("workload_busy_seconds_total", **selector, namespace="ml", pod=pod)
                == expected
            )
            assert (
                get_rate("process_busy_seconds_total", **selector, comm=f'a"\\{pod}', pod=pod)
                == expected
            )
        assert get_rate("busy_seconds_total", **selector) == approx(0.9, rel=0.25)
    check_with_promtool(after.text)


def test_workload_without_a_pod_name_has_the_cgroup_label(cgroups):
    with FakeAccelerators(backends=["nvml"]) as fakes:
        cgroup = fakes.create_pod(cgroups, "ml", "train-0")
        fakes.start_job("trainer", cgroup, percent=50, mib=1)
        with run_exporter(fakes, "--path.container-logs=/dev/null/nothing") as scraper:
            scrape = scraper.scrape()
    ((labels, _),) = scrape.series(PREFIX + "workload_busy_seconds_total")
    assert labels == {**COMPUTE, "cgroup": cgroups.get_label(cgroup.relative_to(cgroups.directory))}
    assert scrape.value(PREFIX + "power_watts", **FIRST_GPU) > 0
    assert "level=warn" not in scraper.exporter.log


def test_workload_keeps_the_time_of_an_expired_process_series(nvml):
    with run_exporter(nvml, "--accelerator.retention=0") as scraper:
        job = nvml.start_job("brief", percent=40)
        before_exit = scraper.wait_for_increase("process_busy_seconds_total", comm="brief")
        nvml.end_job(job)
        after_exit = scraper.wait_for_sum(
            "process_busy_seconds_total", lambda value: value == 0, comm="brief"
        )
    brief = before_exit.value(PREFIX + "process_busy_seconds_total", comm="brief")
    workload_seconds = after_exit.sum(PREFIX + "workload_busy_seconds_total", **COMPUTE)
    assert (
        workload_seconds
        >= after_exit.value(PREFIX + "process_busy_seconds_total", comm="trainer") + brief
    )


@pytest.mark.requires("no_accelerator")
def test_no_series_or_worker_until_a_driver_is_loaded(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "devices").symlink_to("/sys/devices")
    flags = (*ONLY_ACCELERATOR, FAST_TIMING[0], f"--path.sysfs={tmp_path}")
    assert run_doctor(*flags)["accelerators"]["state"] == "note"
    with FakeAccelerators() as fakes:
        # No flag names the library: the loader finds it.
        env = {**fakes.env, "LD_LIBRARY_PATH": str(get_library_path("nvml").parent)}
        kernel_log = f"--accelerator.kernel-log={fakes.kernel_log}"
        with Exporter(*flags, kernel_log, env=env) as exporter:
            assert PREFIX not in exporter.scrape().text
            assert not list_worker_pids(exporter)
            (tmp_path / "module/nvidia").mkdir(parents=True)
            CheckedScraper(exporter).wait_for_sum("up", lambda value: value == 2, vendor="nvidia")
            assert "level=warn" not in exporter.log


def test_killed_worker_is_restarted_and_totals_continue(nvml):
    with run_exporter(nvml) as scraper:
        initial_fd_count = count_descriptors(scraper.exporter.pid)
        for kills in (1, 2):
            (worker,) = list_worker_pids(scraper.exporter)
            os.kill(worker, signal.SIGKILL)
            scraper.wait_for_sum("backend_failures_total", lambda value: value == kills)
            scraper.wait_for_sum("up", lambda value: value == 2)
            scrape = scraper.wait_for_increase("process_busy_seconds_total", comm="trainer")
        wait_until(
            lambda: count_descriptors(scraper.exporter.pid) <= initial_fd_count,
            "descriptors to close",
        )
        assert scraper.exporter.log.count("the worker process failed: Killed") == 2
    # The driver still has the samples from before each restart; they must not be counted again.
    observed = scrape.value(PREFIX + "observed_seconds_total", **FIRST_GPU)
    assert scrape.value(PREFIX + "busy_seconds_total", **COMPUTE) < 0.5 * observed + 0.4
    processes = scrape.series(PREFIX + "process_busy_seconds_total", **FIRST_GPU)
    assert [labels["comm"] for labels, _ in processes] == ["trainer"]


def test_xids_are_counted_once_with_and_without_a_worker(nvml):
    def log_xid(code, bus="10"):
        with nvml.kernel_log.open("a") as log:
            log.write(f"4,1,1,-;NVRM: Xid (PCI:0000:{bus}:00): {code}, pid=1, name=a, text\n")

    def wait_for_xid_count(count, code):
        return scraper.wait_for_sum(
            "xid_errors_total", lambda value: value >= count, xid=code, **FIRST_GPU
        )

    log_xid(79)  # From before the start.
    with run_exporter(nvml) as scraper:
        assert scraper.scrape().value(PREFIX + "xid_errors_total", xid="79", **FIRST_GPU) == 0
        now = time.monotonic()
        nvml.set_scenario(f"xid code=48 at={now}", f"xid code=31 at={now + 0.001}")
        log_xid(48)
        log_xid(48, bus="99")
        wait_for_xid_count(1, "31")
        nvml.release_file.touch()
        scraper.wait_for_sum("backend_released", lambda value: value == 1)
        log_xid(79)
        assert wait_for_xid_count(1, "79").sum(PREFIX + "up") == 0
        nvml.release_file.unlink()
        scrape = scraper.wait_for_sum("up", lambda value: value == 2)
    counts = [
        (x["device"], x["xid"], n) for x, n in scrape.series(PREFIX + "xid_errors_total") if n
    ]
    assert sorted(counts) == [("0", "31", 1), ("0", "48", 1), ("0", "79", 1)]


def test_library_crash_affects_only_its_backend():
    with FakeAccelerators(devices=1) as fakes, fakes.run_exporter(
        *ONLY_ACCELERATOR, FAST_TIMING[0]
    ) as exporter:
        scraper = CheckedScraper(exporter)
        fakes.set_scenario("crash call=cndevGetTemperatureInfo")
        scrape = scraper.wait_for_sum(
            "backend_failures_total", lambda value: value >= 2, backend="cndev"
        )
        assert scrape.value(PREFIX + "up", vendor="cambricon") == 0
        assert scrape.value(PREFIX + "up", vendor="nvidia") == 1
        assert not scrape.series(PREFIX + "power_watts", vendor="cambricon")
        fakes.set_scenario()
        scraper.wait_for_sum("up", lambda value: value == 2)


def test_blocked_call_affects_only_its_device(nvml):
    with run_exporter(nvml, timing=FAST_TIMING) as scraper:
        nvml.set_scenario(HANG + " device=0")
        scraper.wait_for_sum("up", lambda value: value == 0, device="0")
        scrape = scraper.wait_for_increase("process_busy_seconds_total", by=0.3, device="1")
        assert {name for name in scrape.families if scrape.series(name, **FIRST_GPU)} == {
            PREFIX + name
            for name in (
                *("up", "info", "xid_errors_total", "ecc_errors_total", "remapped_rows_total"),
                *("pcie_replays_total", "link_errors_total"),
            )
        }
        nvml.set_scenario()
        scraper.wait_for_sum("up", lambda value: value == 2)
        nvml.set_scenario(HANG)
        scraper.wait_for_sum("up", lambda value: value == 0)
        (worker,) = list_worker_pids(scraper.exporter)
    wait_until(lambda: has_exited(worker), "the worker to exit")


@pytest.mark.requires("ptrace")
def test_unreapable_worker_is_not_replaced_and_does_not_block_exit(root, nvml):
    ptrace_seize, wait_all = 0x4206, 0x40000000
    with run_exporter(nvml, timing=FAST_TIMING) as scraper:
        (worker,) = list_worker_pids(scraper.exporter)
        # A traced process cannot be reaped by its parent, like one that is blocked in a driver.
        assert ctypes.CDLL(None).ptrace(ptrace_seize, worker, None, None) == 0
        nvml.set_scenario(HANG)
        scraper.wait_for_sum("backend_up", lambda value: value == 0)
        nvml.set_scenario()
        scraper.exporter.reload()
        wait_until(
            lambda: b"stuck in the driver" in scraper.exporter.request("/").body, "the cause"
        )
        assert list_worker_pids(scraper.exporter) == [worker]
        assert scraper.scrape().sum(PREFIX + "up") == 0
        assert scraper.scrape().value(PREFIX + "backend_failures_total") == 1
    os.waitpid(worker, wait_all)


def test_no_worker_outlives_a_killed_exporter(nvml):
    with run_exporter(nvml) as scraper:
        (worker,) = list_worker_pids(scraper.exporter)
        scraper.exporter.process.kill()
        scraper.exporter.process.wait()
    wait_until(lambda: has_exited(worker), "the worker to exit")


def test_time_under_sigstop_does_not_count_toward_the_worker_timeout(nvml):
    with run_exporter(nvml, timing=FAST_TIMING) as scraper:
        pids = [scraper.exporter.pid, *list_worker_pids(scraper.exporter)]
        before = scraper.scrape().value(PREFIX + "observed_seconds_total", **FIRST_GPU)
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(2.2)  # More than 2 x --accelerator.timeout.
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
        scrape = scraper.wait_for_sum(
            "observed_seconds_total", lambda value: value > before + 0.6, **FIRST_GPU
        )
        assert scrape.value(PREFIX + "backend_failures_total") == 0
        assert list_worker_pids(scraper.exporter) == pids[1:]


def test_devices_are_closed_while_the_release_file_exists(nvml):
    with run_exporter(nvml) as scraper:
        nvml.release_file.touch()
        released = scraper.wait_for_sum("backend_released", lambda value: value == 1)
        assert not list_worker_pids(scraper.exporter)
        assert "libnvidia-ml" not in Path(f"/proc/{scraper.exporter.pid}/maps").read_text()
        assert [value for _, value in released.series(PREFIX + "up")] == [0, 0]
        # No scrape holds the totals now, so only the collector itself can keep them.
        scraper.exporter.reload()
        nvml.release_file.unlink()
        scrape = scraper.wait_for_sum("up", lambda value: value == 2)
        assert scrape.value(PREFIX + "backend_failures_total") == 0


def test_a_reload_keeps_the_worker_and_leaves_no_gap(nvml, tmp_path):
    config = tmp_path / "config.yml"
    config.write_text("accelerator: {interval: 200ms}")
    with run_exporter(nvml, f"--config.file={config}", timing=()) as scraper:
        (worker,) = list_worker_pids(scraper.exporter)
        for text in ("interval: 200ms, max-processes: 1", "interval: never"):
            config.write_text(f"accelerator: {{{text}}}")
            os.kill(worker, signal.SIGHUP)  # As `kill -HUP $(pidof hwperf_exporter)` does.
            scraper.exporter.reload()
            assert scraper.scrape().sum(PREFIX + "up") == 2
            scraper.wait_for_increase("process_busy_seconds_total", comm="trainer")
        nvml.start_job("late", percent=40)
        scraper.wait_for_increase("process_busy_seconds_total", pid="other")
        assert list_worker_pids(scraper.exporter) == [worker]

        config.write_text("accelerator: {interval: 300ms}")
        scraper.exporter.reload()
        wait_until(
            lambda: scraper.scrape() and list_worker_pids(scraper.exporter) not in ([], [worker]),
            "a new worker",
        )
        scrape = scraper.wait_for_sum("up", lambda value: value == 2)
        assert scrape.value(PREFIX + "backend_failures_total") == 0


def test_workload_rules_apply_to_every_series_and_after_a_reload(cgroups, tmp_path):
    config = tmp_path / "config.yml"
    config.write_text("workload: {exclude: [secret-0]}")
    with FakeAccelerators(devices=1, backends=["nvml"]) as fakes:
        for pod in ("secret-0", "secret-1", "public-0", "public-1"):
            fakes.start_job("job", fakes.create_pod(cgroups, "ml", pod), percent=20, mib=1)
        with run_exporter(fakes, f"--config.file={config}") as scraper:

            def get_pods():
                scrape = scraper.scrape()
                pods = {
                    labels.get("pod") for rows in scrape.families.values() for labels, _ in rows
                }
                return pods - {None}

            def reload_and_wait(workload_config):
                config.write_text(f"workload: {{{workload_config}}}")
                scraper.exporter.reload()
                pods_after_reload = get_pods()
                for scope in ("process", "workload"):
                    scraper.wait_for_increase(f"{scope}_busy_seconds_total", cgroup="other")
                assert get_pods() == pods_after_reload
                return pods_after_reload

            scraper.wait_for_increase("workload_busy_seconds_total", cgroup="other")
            assert get_pods() == {"secret-1", "public-0", "public-1"}
            assert reload_and_wait("include: [public]") == {"public-0", "public-1"}
            assert len(reload_and_wait("include: [public], limit: 1")) == 1


def test_failed_library_initialization_is_retried(nvml):
    nvml.set_scenario("fail call=nvmlInit_v2 code=9")
    with Exporter(*ONLY_ACCELERATOR, *FAST_TIMING, *nvml.flags, env=nvml.env) as exporter:
        scraper = CheckedScraper(exporter)
        scraper.wait_for_sum("backend_failures_total", lambda value: value >= 2)
        wait_until(lambda: scraper.scrape() and "Driver Not Loaded" in exporter.log, "the cause")
        nvml.set_scenario()
        scraper.wait_for_sum("up", lambda value: value == 2)
        assert exporter.log.count("Driver Not Loaded") == 1


def test_doctor_names_libraries_and_devices(nvml, tmp_path):
    missing = f"--accelerator.cndev-library={tmp_path}/libcndev.so"
    nvml.kernel_log.unlink()
    diagnostics = run_doctor(*nvml.flags, missing, env=nvml.env)
    assert diagnostics["Xid errors"]["state"] == "missing"
    assert f"'{nvml.kernel_log}': No such file" in diagnostics["Xid errors"]["detail"]
    assert diagnostics["nvml backend"]["detail"] == f"{get_library_path('nvml')} 13.580.65.06"
    assert diagnostics["nvidia device 1"]["detail"] == "NVIDIA H100 at 0000:11:00.0"
    assert diagnostics["cndev backend"]["state"] == "missing"
    assert "No such file" in diagnostics["cndev backend"]["detail"]
    assert "--accelerator.cndev-library" in diagnostics["cndev backend"]["remedy"]


def test_doctor_reports_a_private_pid_namespace(root, nvml):
    command = [
        "unshare",
        "--pid",
        "--fork",
        "--mount-proc",
        BINARY,
        "doctor",
        *ONLY_ACCELERATOR,
        *nvml.flags,
    ]
    text = subprocess.check_output(command, env={**os.environ, **nvml.env}, text=True)
    assert "outside the host's PID namespace" in text
    assert "hostPID: true" in text


def test_a_drm_device_is_read_by_a_worker(tmp_path):
    device = tmp_path / "class/drm/card0/device"
    device.mkdir(parents=True)
    (tmp_path / "devices").symlink_to("/sys/devices")
    (device / "driver").symlink_to("../amdgpu")
    (device / "vendor").write_text("0x1002\n")
    (device / "gpu_busy_percent").write_text("60\n")
    with Exporter(*ONLY_ACCELERATOR, FAST_TIMING[0], f"--path.sysfs={tmp_path}") as exporter:
        scrape = CheckedScraper(exporter).wait_for_increase(
            "unattributed_seconds_total", vendor="amd", device="card0"
        )
    observed = scrape.value(PREFIX + "observed_seconds_total", vendor="amd")
    assert scrape.value(PREFIX + "busy_seconds_total", vendor="amd") == approx(0.6 * observed)


def test_the_manual_names_every_family_and_its_queries_are_valid(tmp_path):
    pages = ("accelerators.md", "accelerator-health.md", "accelerators-nvidia.md")
    manual = "".join((ROOT / "docs" / page).read_text() for page in pages)
    directory = ROOT / "collectors/accelerator"
    code = "".join(path.read_text() for path in directory.rglob("*.cpp"))
    families = set(re.findall(rf'"{PREFIX}(\w+)"', code))
    families |= set(re.findall(r'X\(k\w+, k\w+, "(\w+)"', (directory / "quantity.h").read_text()))
    assert {name for name in families if f"`{name}`" not in manual} == set()
    assert set(re.findall(rf"{PREFIX}(\w+)", manual)) <= families

    queries = re.findall(rf"`([^`\n]*{PREFIX}\w[^`\n]*)`", manual)
    queries += re.findall(r"```promql\n(.*?)```", manual, re.S)
    rules = [{"record": f"query_{i}", "expr": query} for i, query in enumerate(queries)]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "manual", "rules": rules}]}))
    subprocess.run([TOOLS / "promtool", "check", "rules", tmp_path / "rules"], check=True)
