"""An exporter as on a node with 192 CPUs, eight GPUs and nine events. The CPUs' counters are real,
and share the machine's own CPUs; the GPUs are fakes."""

import contextlib
import re
from pathlib import Path

import yaml

from support.accelerators import FakeAccelerators, list_worker_pids
from support.cgroups import Cgroups
from support.exporter import BUILD, ROOT, DefaultExporter
from support.measure import count_descriptors, get_memory_mib
from support.pods import make_pods, run_in_pods

CPU_COUNT = 192
# Rarely counted, since each CPU of the machine carries the counters of many.
EVENTS = ",".join(["cpu-clock", "cs", *(f"e{index}=major-faults" for index in range(7))])
# The kernel's struct perf_event and struct file.
DESCRIPTOR_KIB = 2


def read_chart_resources():
    """Returns the chart's default requests and limits, in MiB and thousandths of a CPU."""
    values = yaml.safe_load((ROOT / "deploy/helm/hwperf-exporter/values.yaml").read_text())
    return {
        kind: {name: int(re.fullmatch(r"(\d+)(m|Mi)", text)[1]) for name, text in amounts.items()}
        for kind, amounts in values["resources"].items()
    }


@contextlib.contextmanager
def run_large_node(pod_count):
    """Yields the exporter, and a function that makes every pod run."""
    with Cgroups() as cgroups, FakeAccelerators(devices=8, backends=("nvml",)) as fakes:
        make_pods(cgroups, fakes.directory, pod_count)
        online_file = fakes.directory / "sys/devices/system/cpu/online"
        online_file.parent.mkdir(parents=True)
        online_file.write_text(f"0-{CPU_COUNT - 1}\n")
        fakes.env["LD_PRELOAD"] = str(BUILD / "tests/fakes/many_cpus/libfake_many_cpus.so")
        for index in range(32):
            fakes.start_job(cgroup=fakes.directory / str(index), device=index % 8, percent=20)
        flags = [
            f"--event={EVENTS}",
            f"--path.sysfs={fakes.directory}/sys",
            f"--path.cgroupfs={cgroups.directory.parent}",
        ]
        with fakes.run_exporter(*flags, exporter_type=DefaultExporter) as exporter:
            yield exporter, lambda: run_in_pods(fakes.directory, pod_count)


def get_kernel_memory_mib(exporter):
    """The BPF maps and programs, and the descriptors."""
    size = DESCRIPTOR_KIB * 1024 * count_descriptors(exporter.pid)
    for path in Path(f"/proc/{exporter.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            size += sum(map(int, re.findall(r"^memlock:\s+(\d+)", path.read_text(), re.M)))
    return size / 2**20


def get_process_memory_mib(exporter, field):
    """The sum of a field of /proc/PID/status, over the exporter and its workers."""
    return sum(get_memory_mib(pid, field) for pid in (exporter.pid, *list_worker_pids(exporter)))
