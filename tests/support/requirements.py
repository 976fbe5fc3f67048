"""What tests require of the machine and the build: the only cause of a skip.

No probe runs the product, so a fault in the product cannot turn a failure into a skip.
"""

import ctypes
import dataclasses
import functools
import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest

from support.cgroups import MOUNT, Cgroups
from support.deployment.tools import BASE_ROOT, CLUSTER_TOOLS, DEPS, FROM_SOURCE

INITIAL_PID_NAMESPACE = "pid:[4026531836]"
CPUACCT_MOUNT = Path("/sys/fs/cgroup/cpuacct")


@dataclasses.dataclass(frozen=True)
class Requirement:
    """`is_optional` declares that a CI machine may lack it, because no setup step can provide it:
    it is a property of the hardware, of the kernel's configuration, or of our build."""

    description: str
    probe: Callable[[], object]
    is_optional: bool = False


class ExpectedSkip(pytest.skip.Exception):
    """A skip for an optional requirement."""


def can_perf_count(event, *options):
    """Whether `perf stat` gets a count above 0 for a short command."""
    command = ["perf", "stat", "-x,", "-e", event, *options, "--", "ls", "-lR", "/usr/include"]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    counts = [line.split(",")[0] for line in result.stderr.splitlines()]
    return any(count.isdigit() and int(count) > 0 for count in counts)


def can_perf_count_llc_misses():
    """A hypervisor may allow only some events. These are the vendors' raw codes."""
    if os.uname().machine == "aarch64":
        return can_perf_count("r37")  # LL_CACHE_MISS_RD
    cpuinfo = Path("/proc/cpuinfo").read_text()
    if "AuthenticAMD" not in cpuinfo:
        return can_perf_count("r412e")  # LONGEST_LAT_CACHE.MISS
    # Fills from DRAM, and the L2 prefetches that miss L3; Zen 5 has one event for both.
    codes_by_family = {23: ("r5843", "rff72"), 25: ("r5c44", "r1f72"), 26: ("r10000dc65",)}
    family = int(re.search(r"^cpu family\s*: (\d+)", cpuinfo, re.MULTILINE)[1])
    return family in codes_by_family and all(map(can_perf_count, codes_by_family[family]))


def has_v2_perf_cgroups():
    """Whether the kernel's cgroup events can count a new cgroup of the v2 hierarchy."""
    with Cgroups() as cgroups:
        directory = cgroups.make_child("probe")
        join = f"echo 0 >{directory}/cgroup.procs && sleep 0.01 && ls"
        command = ["perf", "stat", "-x,", "-a", "-e", "page-faults"]
        command += ["-G", cgroups.get_label("probe")[1:], "--", "sh", "-c", join]
        return re.search(r"^[1-9]", subprocess.run(command, capture_output=True, text=True).stderr)


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


def can_ptrace():
    ptrace_seize = 0x4206
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        return ctypes.CDLL(None).ptrace(ptrace_seize, child.pid, None, None) == 0


def read_paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def find_nvml_directory():
    """The directory that holds include/nvml.h and lib/stubs of CUDA 12.8 or later, or None."""
    for home in (DEPS / "nvml", Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))):
        for header in home.glob("targets/*/include/nvml.h"):
            if "nvmlDeviceGetTemperatureV" in header.read_text():
                return header.parents[1]
    return None


REQUIREMENTS = {
    "root": Requirement("root", lambda: os.geteuid() == 0),
    "cgroup_v2": Requirement("a cgroup v2 mount", lambda: MOUNT),
    "host_pid_namespace": Requirement(
        "the host's PID namespace",
        lambda: os.readlink("/proc/self/ns/pid") == INITIAL_PID_NAMESPACE,
    ),
    "two_cpus": Requirement("two CPUs", lambda: len(os.sched_getaffinity(0)) >= 2),
    "paranoid_above_0": Requirement(
        "kernel.perf_event_paranoid above 0", lambda: read_paranoid_level() > 0, is_optional=True
    ),
    "paranoid_2": Requirement(
        "kernel.perf_event_paranoid=2", lambda: read_paranoid_level() == 2, is_optional=True
    ),
    "ptrace": Requirement("ptrace", can_ptrace),
    "set_uid": Requirement(
        "a TMPDIR that is mounted without nosuid",
        lambda: not os.statvfs(tempfile.gettempdir()).f_flag & os.ST_NOSUID,
    ),
    "tmux": Requirement("tmux", lambda: shutil.which("tmux")),
    "base_root": Requirement("the Debian root of `scripts/setup all`", BASE_ROOT.exists),
    "cluster_tools": Requirement(
        "Kubernetes and Helm, which `scripts/setup all` fetches with micromamba",
        CLUSTER_TOOLS.exists,
    ),
    "grafana_schema": Requirement(
        "the npm packages of `scripts/setup all`", (DEPS / "npm/node_modules/@grafana").exists
    ),
    "nvml_header": Requirement(
        "CUDA 12.8 or later, or micromamba and `scripts/setup all`", find_nvml_directory
    ),
    "hardware_pmu": Requirement(
        "a hardware PMU on which perf counts instructions and cycles",
        lambda: can_perf_count("instructions") and can_perf_count("cycles"),
        is_optional=True,
    ),
    "llc_event": Requirement(
        "a PMU on which perf counts LLC misses", can_perf_count_llc_misses, is_optional=True
    ),
    "msr_pmu": Requirement(
        "the msr PMU", Path("/sys/bus/event_source/devices/msr/events/tsc").exists, is_optional=True
    ),
    "x86_64": Requirement(
        "an x86-64 CPU", lambda: os.uname().machine == "x86_64", is_optional=True
    ),
    "no_accelerator": Requirement(
        "a machine without an NVIDIA or Cambricon driver",
        lambda: not any(Path("/proc/driver", name).exists() for name in ("nvidia", "cambricon")),
        is_optional=True,
    ),
    "cgroup_v1_cpuacct": Requirement(
        "a cgroup v1 cpuacct hierarchy", CPUACCT_MOUNT.exists, is_optional=True
    ),
    "v2_perf_cgroups": Requirement(
        "an active perf_event controller in cgroup v2", has_v2_perf_cgroups, is_optional=True
    ),
    "fuse": Requirement("/dev/fuse", Path("/dev/fuse").exists, is_optional=True),
    "ipv6": Requirement("an IPv6 loopback address", has_ipv6_loopback, is_optional=True),
    "from_source": Requirement(
        "HWPERF_FROM_SOURCE=1, because it compiles everything again",
        lambda: FROM_SOURCE,
        is_optional=True,
    ),
}


@functools.cache
def is_met(name):
    return bool(REQUIREMENTS[name].probe())


def require(*names):
    """Skips the test unless the machine meets each of the REQUIREMENTS with these names."""
    __tracebackhide__ = True
    for name in names:
        if not is_met(name):
            requirement = REQUIREMENTS[name]
            skip_type = ExpectedSkip if requirement.is_optional else pytest.skip.Exception
            raise skip_type(f"needs {requirement.description}")
