"""The installation methods outside Kubernetes."""

import gzip
import os
import re
import shutil
import urllib.request

import pytest
import yaml

from support.accelerators import get_library_path
from support.deployment.sandbox import Sandbox
from support.deployment.tools import (
    BASE_ROOT,
    check_output,
    needs_cluster_tools,
    run_command,
)
from support.exporter import BUILD, ROOT, TOOLS, Exporter, Scrape, run_binary, wait_until

UNIT = "hwperf-exporter.service"
DAC_READ_SEARCH, PTRACE, SYS_ADMIN, PERFMON, BPF = (1 << bit for bit in (2, 19, 21, 38, 39))


def assert_counts(scrape):
    assert scrape.sum("hwperf_cpu_clock_seconds_total") > 0
    assert scrape.value("hwperf_scrape_collector_success", collector="workload") == 1
    assert scrape.sum("hwperf_workload_clock_seconds_total") > 0


def assert_installs_and_serves(build, prefix):
    check_output("cmake", "--install", build, "--prefix", prefix, "--component", "exporter")
    binary = prefix / "bin/hwperf_exporter"
    assert str(build) not in check_output("ldd", binary)
    with Exporter(binary=binary, prefix=["env", "-C", "/"]) as exporter:
        assert_counts(exporter.scrape())


def test_cmake_install(root, tmp_path):
    assert_installs_and_serves(BUILD, tmp_path)
    assert (tmp_path / "lib/systemd/system" / UNIT).exists()
    assert (tmp_path / "share/hwperf-exporter/dashboards/fleet.json").exists()
    assert (tmp_path / "share/hwperf-exporter/rules/alerts.yml").exists()


@pytest.mark.requires("from_source")
def test_fresh_clone(root, tmp_path):
    clone = tmp_path / "clone"
    check_output("git", "clone", ROOT.as_uri(), clone)
    check_output(clone / "scripts/package", timeout=7200)
    assert_installs_and_serves(clone / "build", tmp_path / "prefix")


def test_manual_has_every_flag():
    source = gzip.decompress((BUILD / "hwperf_exporter.1.gz").read_bytes()).decode()
    man_result = run_command(
        "man", "--warnings", "--nh", "-l", "-", input=source, env={"LC_ALL": "C"}
    )
    assert man_result.returncode == 0 and man_result.stderr == ""
    flags = re.findall(r"--[\w.-]+", run_binary("--help").stdout)
    assert "--web.listen-address" in flags
    assert [flag for flag in flags if flag not in man_result.stdout] == []


@pytest.fixture(scope="module")
def debian(package, tmp_path_factory):
    """A minimal Debian with the package and its declared dependencies."""
    directory = tmp_path_factory.mktemp("debian")
    directory.chmod(0o755)
    check_output("tar", "-xf", BASE_ROOT, "-C", directory)
    for file in ("etc/hosts", "etc/resolv.conf"):
        shutil.copy(f"/{file}", directory / file)
    shutil.copy(package, directory / "package.deb")
    check_output("chroot", directory, "apt-get", "update")
    apt_install(directory, "/package.deb")
    return directory


def apt_install(debian, package):
    check_output("chroot", debian, "apt-get", "install", "-y", "--no-install-recommends", package)


def test_package_serves_with_only_its_dependencies(debian):
    enter = 'for d in proc sys dev; do mount --rbind /$d "$0/$d"; done; exec chroot "$0" "$@"'
    prefix = ["unshare", "--mount", "sh", "-ec", enter, debian]
    with Exporter(prefix=prefix, binary="/usr/bin/hwperf_exporter") as exporter:
        assert_counts(exporter.scrape())


def test_library_packages_run_a_c_program(package, debian):
    """The host's compiler uses only the files that the two packages install."""
    (runtime,) = package.parent.glob("libhwperf-region[0-9]*.deb")
    (development,) = package.parent.glob("libhwperf-region-dev_*.deb")
    assert runtime.name.split("_")[0] in check_output("dpkg-deb", "-f", development, "Depends")
    for archive in (runtime, development):
        shutil.copy(archive, debian)
        apt_install(debian, f"/{archive.name}")
    (description,) = debian.glob("usr/lib/**/pkgconfig/hwperf.pc")
    flags = check_output("pkg-config", "--cflags", "--libs", description).split()
    example = debian / "usr/share/doc/libhwperf-region-dev/examples/c_regions.c"
    check_output("cc", example, *flags, "-o", debian / "c_regions")
    check_output("chroot", debian, "env", "HWPERF_REGION_OUTPUT=/report.txt", "/c_regions")
    assert re.search(r"^fill +3 ", (debian / "report.txt").read_text(), re.MULTILINE)


class BootedDebian(Sandbox):
    def __init__(self, directory, paranoid):
        super().__init__("systemd", directory, str(paranoid))

    def find_ready_process(self):
        pid = self.find_process("systemd")
        return os.path.exists(f"/proc/{pid}/root/run/systemd/private") and pid

    def run(self, *command):
        return check_output("nsenter", f"--target={self.pid}", "--all", *command).strip()

    def get_unit_property(self, setting):
        return self.run("systemctl", "show", "--value", "-p", setting, UNIT)

    def read_process_status(self):
        text = self.run("cat", f"/proc/{self.get_unit_property('MainPID')}/status")
        return dict(line.split(":\t", 1) for line in text.splitlines())

    def scrape(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def fetch_metrics():
            try:
                return direct.open("http://127.0.0.1:10977/metrics").read().decode()
            except OSError:
                assert self.get_unit_property("ActiveState") == "active", self.get_unit_property(
                    "ExecMainStatus"
                )

        return Scrape(self.wait_until(fetch_metrics, "the service to respond"))


@pytest.mark.parametrize("extra", [0, SYS_ADMIN], ids=["mainline kernel", "Debian kernel"])
def test_service_under_systemd(debian, extra):
    """At perf_event_paranoid=3, the package grants CAP_SYS_ADMIN only if the kernel requires it."""
    check_output("chroot", debian, "dpkg", "--purge", "hwperf-exporter")
    apt_install(debian, "systemd")
    shutil.copy(BUILD / "tests/fakes/paranoid/libparanoid_kernel.so", debian / "opt/kernel.so")
    with BootedDebian(debian, 3) as system:
        preload = "/opt/kernel.so" if extra else ""
        system.run("env", f"LD_PRELOAD={preload}", "dpkg", "-i", "/package.deb")
        assert system.get_unit_property("UnitFileState") == "enabled"
        assert_counts(system.scrape())

        fields = system.read_process_status()
        assert int(fields["Uid"].split()[0]) != 0
        assert int(fields["CapEff"], 16) == PERFMON | BPF | extra
        assert int(fields["Seccomp"]) == 2
        system.run("systemd-analyze", "security", "--threshold=30", UNIT)

        (debian / "etc/hwperf-exporter/config.yml").write_text("event: [page-faults]\n")
        system.run("systemctl", "reload", UNIT)
        wait_until(lambda: not system.scrape().series("hwperf_cpu_migrations_total"), "the reload")
        assert system.get_unit_property("NRestarts") == "0"

        system.run("dpkg", "--purge", "hwperf-exporter")
        assert system.get_unit_property("ActiveState") == "inactive"
    assert list((debian / "etc").rglob("*hwperf*")) == []


def test_sandbox_lets_sampling_and_accelerator_workers_run(debian):
    apt_install(debian, "systemd")
    shutil.copy(get_library_path("nvml"), debian / "opt/nvml.so")
    with BootedDebian(debian, 2) as system:
        system.run("dpkg", "-i", "/package.deb")
        config = "sample: cpu-clock\naccelerator: {nvml-library: /opt/nvml.so}\n"
        (debian / "etc/hwperf-exporter/config.yml").write_text(config)
        drop_ins = debian / f"etc/systemd/system/{UNIT}.d"
        drop_ins.mkdir()
        (drop_ins / "p.conf").symlink_to("/usr/share/hwperf-exporter/drop-ins/processes.conf")
        system.run("sh", "-c", f"systemctl daemon-reload && systemctl restart {UNIT}")
        assert (
            int(system.read_process_status()["CapEff"], 16)
            == PERFMON | BPF | PTRACE | DAC_READ_SEARCH
        )
        for family in ("hwperf_library_clock_seconds_total", "hwperf_accelerator_up"):
            wait_until(lambda: system.scrape().sum(family) > 0, family)


@needs_cluster_tools
def test_compose_file(tmp_path):
    directory = ROOT / "deploy/compose"
    services = yaml.safe_load(check_output("docker-compose", "config", cwd=directory))["services"]
    assert run_binary(*services["exporter"]["command"], "doctor").stderr == ""
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        sources = {v["source"] for v in service.get("volumes", []) if v["type"] == "bind"}
        assert all(map(os.path.exists, sources - {"/var/lib/docker/containers"}))

    shutil.copy(directory / "prometheus.yml", tmp_path)
    (tmp_path / "rules").symlink_to(ROOT / "deploy/rules")
    promtool_output = check_output(
        TOOLS / "promtool", "check", "config", tmp_path / "prometheus.yml"
    )
    assert "alerts.yml" in promtool_output
