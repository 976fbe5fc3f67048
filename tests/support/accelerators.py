"""Exporters over the fake NVML and CNDEV, whose simulated load the test defines.

    with FakeAccelerators() as fakes, fakes.run_exporter() as exporter:
        fakes.start_steady_load()
        job = fakes.start_job(percent=10, device=1, name="brief")
        fakes.end_job(job)

Both vendors show the same devices and the same load. The CMake target is `accelerator_fakes`.
"""

import contextlib
import hashlib
import shutil
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from support.exporter import BUILD, NO_KUBELET_FLAG, Exporter, wait_until

LIBRARIES = {"nvml": "libnvidia-ml.so.1", "cndev": "libcndev.so"}
VENDORS = {"nvml": "nvidia", "cndev": "cambricon"}
PREFIX = "hwperf_accelerator_"


def get_library_path(backend, generation="new"):
    return BUILD / "tests/fakes/accelerator" / generation / LIBRARIES[backend]


def list_worker_pids(exporter):
    """The PIDs of the exporter's worker processes."""
    pids = []
    for children in Path(f"/proc/{exporter.pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            pids += map(int, children.read_text().split())
    return pids


def assert_busy_time_sums(scrape):
    """On every engine and in both scopes: series + retired + unattributed == busy."""
    for labels, busy in scrape.series(PREFIX + "busy_seconds_total"):
        for scope in ("process", "workload"):
            parts = scrape.sum(f"{PREFIX}{scope}_busy_seconds_total", **labels)
            parts += scrape.sum(PREFIX + "retired_seconds", scope=scope, **labels)
            parts += scrape.sum(PREFIX + "unattributed_seconds_total", **labels)
            assert abs(parts - busy) < 1e-6, (labels, scope, parts, busy)


class FakeAccelerators:
    """A context manager. tests/fakes/accelerator/driver_state.h has the scenario syntax."""

    def __init__(self, devices=2, backends=tuple(LIBRARIES), generation="new"):
        self.devices = devices
        self.backends = backends
        self.directory = Path(tempfile.mkdtemp(prefix="hwperf-accelerators-"))
        self.log_directory = self.directory / "logs"
        self.log_directory.mkdir()
        self.release_file = self.directory / "release"
        self.kernel_log = self.directory / "kmsg"
        self.kernel_log.touch()
        self.env = {"HWPERF_FAKE_SCENARIO": str(self.directory / "scenario")}
        self.flags = [
            f"--accelerator.{name}-library={get_library_path(name, generation)}"
            for name in backends
        ]
        self.flags.append(f"--accelerator.release-file={self.release_file}")
        self.flags.append(NO_KUBELET_FLAG)
        self.flags.append(f"--path.container-logs={self.log_directory}")
        self.flags.append(f"--accelerator.kernel-log={self.kernel_log}")
        self._jobs = []
        self._loads = []
        self.set_scenario()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for job in self._jobs:
            job.kill()
            job.wait()
        shutil.rmtree(self.directory)

    @contextlib.contextmanager
    def run_exporter(self, *flags, exporter_type=Exporter, **options):
        """An Exporter whose devices are all up. A flag given here replaces the one in `flags`."""
        overridden = {flag.split("=")[0] for flag in flags}
        default_flags = [flag for flag in self.flags if flag.split("=")[0] not in overridden]
        with exporter_type(*default_flags, *flags, env=self.env, **options) as exporter:
            count = self.devices * len(self.backends)
            wait_until(lambda: exporter.scrape().sum(PREFIX + "up") >= count, "the devices")
            yield exporter

    def start_job(self, name="job", cgroup=None, **load):
        """Starts a sleeping process in the directory `cgroup`, and adds `load` for its PID."""
        program = self.directory / "bin" / name
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            program.symlink_to(shutil.which("sleep"))
        job = subprocess.Popen([program, "infinity"])
        self._jobs.append(job)
        if cgroup:
            (cgroup / "cgroup.procs").write_text(str(job.pid))
        self.add_load(pid=job.pid, **load)
        return job

    def add_load(self, **load):
        """Adds a load for `pid`. Without one, the driver attributes the load to no process."""
        self._loads.append({"from": time.monotonic(), **load})
        self._write_scenario()

    def end_job(self, job):
        for load in self._loads:
            if load.get("pid") == job.pid:
                load.setdefault("until", time.monotonic())
        self._write_scenario()
        self._jobs.remove(job)
        job.kill()
        job.wait()

    def start_steady_load(self, cgroups=None):
        """Returns the three jobs. With a Cgroups they are in pods, named in brackets.

        Device 0 computes for 75%: 50 for trainer (ml/train-0), 20 for server (shop/search-0) and
        5 unattributed. Device 1 computes for 35% and decodes for 20%, for transcoder (media/av-0).
        """

        def start_in_pod(name, namespace, pod, **load):
            return self.start_job(
                name, cgroups and self.create_pod(cgroups, namespace, pod), **load
            )

        trainer = start_in_pod("trainer", "ml", "train-0", percent=50, mib=9000)
        server = start_in_pod("server", "shop", "search-0", percent=20, mib=3000)
        transcoder = start_in_pod("transcoder", "media", "av-0", device=1, percent=35, mib=2000)
        self.add_load(percent=5)
        self.add_load(pid=transcoder.pid, device=1, engine="decode", percent=20)
        return trainer, server, transcoder

    def create_pod(self, cgroups, namespace, pod, container="app"):
        """Creates a container's cgroup and log link like kubelet. Returns the cgroup directory."""
        uid = uuid.uuid5(uuid.NAMESPACE_OID, f"{namespace}/{pod}")
        container_id = hashlib.sha256(f"{uid}/{container}".encode()).hexdigest()
        link = self.log_directory / f"{pod}_{namespace}_{container}-{container_id}.log"
        link.symlink_to(f"/var/log/pods/{namespace}_{pod}_{uid}/{container}/0.log")
        return cgroups.make_child(f"kubepods/burstable/pod{uid}/{container_id}")

    def set_scenario(self, *lines):
        """Replaces the lines other than loads: faults, quirks, partitions and throttling."""
        self._lines = lines
        self._write_scenario()

    def _write_scenario(self):
        # No driver keeps samples for longer than this.
        cutoff = time.monotonic() - 15
        self._loads = [load for load in self._loads if load.get("until", cutoff) >= cutoff]
        loads = ["load " + " ".join(f"{k}={v}" for k, v in load.items()) for load in self._loads]
        new_file = self.directory / "scenario.new"
        new_file.write_text("\n".join([f"devices count={self.devices}", *loads, *self._lines]))
        new_file.replace(self.directory / "scenario")
