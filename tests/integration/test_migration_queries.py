"""Runs the queries that docs/migrating.md gives for dcgm-exporter's and mlu-exporter's metrics."""

import json
import re
import subprocess

import pytest

from support.accelerators import PREFIX, FakeAccelerators
from support.exporter import ROOT, TOOLS, wait_until
from support.kubelet import FakeKubelet, encode_pod
from support.machines import write_fake_machine

pytestmark = pytest.mark.release_only
FLAGS = ("--collector.disable-defaults", "--collector.accelerator", "--accelerator.interval=200ms")


def list_queries(heading):
    section = (ROOT / "docs/migrating.md").read_text().split(f"\n## {heading}\n")[1]
    rows = re.findall(r"^\|.*", section.split("\n## ")[0], re.M)
    return [code for row in rows for code in re.findall("`(.*?)`", row) if PREFIX in code]


def write_sysfs(directory):
    """Returns the flag for a sysfs with the PCIe link of the first fake MLU."""
    _, sysfs_flag = write_fake_machine("skylake", directory)
    device = directory / "sys/bus/pci/devices/0000:40:00.0"
    device.mkdir(parents=True)
    for prefix in ("current", "max"):
        (device / f"{prefix}_link_width").write_text("16")
        (device / f"{prefix}_link_speed").write_text("16.0 GT/s PCIe")
    return sysfs_flag


def evaluate_queries(scrape, queries, directory):
    """Returns promtool's report of the queries whose result is empty, or "" if there is none."""
    series = [line.rsplit(" ", 1) for line in scrape.text.splitlines() if line.startswith(PREFIX)]
    test = {
        "interval": "15s",
        "input_series": [{"series": name, "values": f"{value} " * 3} for name, value in series],
        "promql_expr_test": [
            {"expr": f"group({query})", "eval_time": "30s", "exp_samples": [{"value": 1}]}
            for query in queries
        ],
    }
    (directory / "test.yml").write_text(json.dumps({"evaluation_interval": "15s", "tests": [test]}))
    command = [TOOLS / "promtool", "test", "rules", directory / "test.yml"]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout + result.stderr if result.returncode else ""


@pytest.mark.parametrize(
    "heading, backend, partition_kind, min_query_count",
    [("From dcgm-exporter", "nvml", "mig", 33), ("From mlu-exporter", "cndev", "mim", 58)],
)
def test_every_query_has_a_result(
    heading, backend, partition_kind, min_query_count, cgroups, tmp_path_factory
):
    queries = list_queries(heading)
    assert len(queries) >= min_query_count
    directory = tmp_path_factory.mktemp("migration")
    kubelet = FakeKubelet(directory / "kubelet.sock")
    with FakeAccelerators(backends=[backend]) as fakes, kubelet.serve():
        fakes.set_scenario(
            f"partitions device=1 count=1 kind={partition_kind}", "quirk name=first_xid:1"
        )
        job = fakes.start_job(cgroup=fakes.create_pod(cgroups, "ml", "train"), percent=50, mib=10)
        for engine in ("decode", "encode", "jpeg", "memory"):
            fakes.add_load(pid=job.pid, engine=engine, percent=10)
        with fakes.run_exporter(*FLAGS, write_sysfs(directory), kubelet.flag) as exporter:
            ((partition, _),) = exporter.scrape().series(PREFIX + "partition_info")
            kubelet.response = encode_pod("ml", "train", "example.org/device", partition["uuid"])
            wait_until(lambda: exporter.scrape().series(PREFIX + "allocated"), "the allocation")

            def have_results():
                failures = evaluate_queries(exporter.scrape(), queries, directory)
                print(failures)
                return not failures

            wait_until(have_results, "a result of every query")
