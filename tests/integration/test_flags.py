"""Flags as templates and node_exporter's manifests write them, and doctor's summary."""

import json
import re
import subprocess

import pytest

from support.cgroups import MOUNT
from support.exporter import BINARY, NO_KUBELET_FLAG, Exporter, run_binary, wait_until


def test_it_serves_with_an_empty_value_for_every_flag():
    names = re.findall(r"^  (?:-\w, )?--(?:\[no-\])?([\w.-]+)", run_binary("--help").stdout, re.M)
    assert len(names) > 40
    flags = [f"--{name}=" for name in names]
    with Exporter(*flags, env={"HWPERF_CONFIG_FILE": "/nonexistent"}) as exporter:
        assert exporter.scrape().value("hwperf_scrape_collector_success", collector="pmu") == 1


def test_an_empty_listen_address_is_an_error():
    result = run_binary("--web.listen-address=", "--collector.disable-defaults")
    assert result.returncode == 1 and "--web.listen-address has no address" in result.stderr


def test_a_web_config_with_only_comments_starts_with_a_warning(tmp_path):
    web_config = tmp_path / "web.yml"
    web_config.write_text("# basic_auth_users:\n")
    with Exporter(f"--web.config.file={web_config}", "--collector.disable-defaults") as exporter:
        assert re.search("level=warn .*enables neither TLS nor passwords", exporter.log)


def test_pods_are_named_from_the_root_of_path_rootfs(cgroups, tmp_path):
    uid, container_id = "0b6d4f1e-1111-4222-8333-444455556666", "c" * 64
    logs = tmp_path / "var/log/containers"
    logs.mkdir(parents=True)
    (logs / f"cart_shop_app-{container_id}.log").symlink_to(
        f"/var/log/pods/shop_cart_{uid}/app/0.log"
    )
    (tmp_path / "sys/fs").mkdir(parents=True)
    (tmp_path / "sys/fs/cgroup").symlink_to(MOUNT)
    cgroup = cgroups.make_child(f"kubepods/pod{uid}/{container_id}")
    flags = ("--path.procfs=/proc", "--path.sysfs=/sys", f"--path.rootfs={tmp_path}")
    with Exporter(*flags, "--web.listen-address=[127.0.0.1]:0") as exporter:
        subprocess.run(["sh", "-c", 'echo $$ >"$0"', cgroup / "cgroup.procs"], check=True)
        family = "hwperf_workload_clock_seconds_total"
        wait_until(lambda: exporter.scrape().series(family, pod="cart"), "the pod's series")
        assert f"{tmp_path}/sys/fs/cgroup" in exporter.request("/").body.decode()


def test_disable_exporter_metrics_omits_only_the_process_families(tmp_path):
    config = tmp_path / "config.yml"
    config.write_text("web: {disable_exporter_metrics: true}")
    with Exporter() as exporter:
        families = set(exporter.scrape().families)
    with Exporter(f"--config.file={config}") as exporter:
        scrape = exporter.scrape()
        top = run_binary("top", "--once", "--interval=100ms", f"--url=127.0.0.1:{exporter.port}")
    assert "process_cpu_seconds_total" in families
    # This gauge is absent until the BPF program has timed a read.
    late_families = {"hwperf_attribution_switch_cost_seconds"}
    expected = {name for name in families if not name.startswith("process_")}
    assert set(scrape.families) - late_families == expected - late_families
    assert top.returncode == 0, top.stderr


@pytest.mark.parametrize(
    "capabilities, lacking_capability, summary_pattern",
    [
        ("+perfmon,+bpf,+sys_admin", None, "Works here: [^.]*software events, counts by workload"),
        ("+bpf", "CAP_(PERFMON|SYS_ADMIN)", "Works here: .* Missing: .*counts by workload"),
        ("+perfmon", "CAP_BPF", "Works here: .* Missing: .*counts by workload.*CAP_BPF"),
    ],
)
def test_doctor_ends_with_what_works(root, capabilities, lacking_capability, summary_pattern):
    command = ["setpriv", f"--bounding-set=-all,{capabilities}", BINARY, "doctor", NO_KUBELET_FLAG]
    options = {"text": True, "timeout": 60}
    report = json.loads(subprocess.check_output([*command, "--json"], **options))
    assert re.match(summary_pattern, report["summary"])
    assert subprocess.check_output(command, **options).splitlines()[-1] == report["summary"]
    (finding,) = [each for each in report["findings"] if each["subject"] == "capabilities"]
    assert finding["state"] == ("missing" if lacking_capability else "ok")
    assert re.search(lacking_capability or "^$", finding["remedy"])


def test_doctor_reports_unreadable_container_logs_as_missing(root, tmp_path):
    (tmp_path / "logs").mkdir(mode=0)
    command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", BINARY, "doctor"]
    flags = [NO_KUBELET_FLAG, f"--path.container-logs={tmp_path}/logs", "--json"]
    report = json.loads(subprocess.check_output([*command, *flags], timeout=60))
    (finding,) = [each for each in report["findings"] if each["subject"] == "pod names"]
    assert (finding["state"], finding["remedy"]) == ("missing", "grant CAP_DAC_READ_SEARCH")
    assert "counts by workload (in part)" in report["summary"]
