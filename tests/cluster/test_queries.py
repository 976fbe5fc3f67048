"""Every dashboard and rule query, against a Prometheus that scrapes the cluster and a fake node."""

import json
import math
import re
import time

import pytest

from cluster.guide_cluster_tests import TestGuidesOnTheCluster  # noqa: F401
from cluster.rollout_tests import TestRealPods  # noqa: F401
from support.deployment.dashboards import (
    DASHBOARDS,
    DashboardView,
    format_legend,
    get_panels,
    get_query_variables,
    retry_until_pass,
)
from support.deployment.fake_node import run_fake_node
from support.deployment.owner_metrics import OwnerMetrics
from support.deployment.tools import needs_cluster_tools
from support.exporter import wait_until
from support.prometheus import make_static_job
from support.rules import RULE_FILES, load_rules

pytestmark = needs_cluster_tools
REAL, FAKE, UNRELATED = "node1", "fake", "unrelated"
# These have data only while a workload is busy or harmed, or after a rollout. test_history.py and
# tests/rules give them that.
EPISODE_PANELS = r".* contention in the time range|Rollouts"
IPC_DROP_FUNCTION = "quantile_over_time"
EPISODE_RECORDS = r"replica_group:|.*_(victim|exposed|busy_instructions)_|.*:baseline"
for_each_dashboard = pytest.mark.parametrize("name", DASHBOARDS)


def make_job(name, port, instance):
    relabel = [{"target_label": "instance", "replacement": instance}]
    return make_static_job(name, port, relabel_configs=relabel)


@pytest.fixture(scope="module")
def owner_metrics(cluster):
    """The fake node's pod batch/noisy belongs to a StatefulSet."""
    owner = {"kind": "StatefulSet", "name": "noisy", "controller": True}
    metadata = {"namespace": "batch", "name": "noisy", "ownerReferences": [owner]}
    with OwnerMetrics(cluster, [{"kind": "Pod", "metadata": metadata}]) as server:
        yield server


@pytest.fixture(scope="module")
def prometheus(cluster, owner_metrics, tmp_path_factory):
    cluster.add_operator_resources()
    # Wherever the tests run, the real node lacks an event.
    cluster.helm_upgrade(config={"event": ["default", "dram_read_bytes", "fp_ops_scalable"]})
    cluster.start_pod("shop", "db-0", server="repeat faults 100 sleep 0.1")
    etcd = 2379  # Another program with process_* metrics.
    with run_fake_node(tmp_path_factory.mktemp("machine")) as fake:
        jobs = [cluster.make_pod_monitor_job(), make_job("hwperf-fake", fake.port, FAKE)]
        jobs.append(make_static_job("kube-state-metrics", owner_metrics.port))
        with cluster.start_prometheus(
            [*jobs, make_job("etcd", etcd, UNRELATED)], RULE_FILES
        ) as running:
            running.wait_for(f'process_open_fds{{instance="{UNRELATED}"}}')
            running.wait_for(
                'count_over_time(hwperf_workload_clock_seconds_total{pod="db-0"}[1m]) > 4'
            )
            running.wait_for("count_over_time(workload:hwperf_topdown_share:rate5m[1m]) > 4")
            yield running


@for_each_dashboard
def test_every_variable_has_options(prometheus, name):
    view = DashboardView(name, prometheus)
    options = {v["name"]: view.get_options(v) for v in get_query_variables(view.dashboard)}
    if "instance" in options:
        assert options["instance"] == ([FAKE] if name == "accelerators" else [FAKE, REAL])
    assert all(options.values()), options


@for_each_dashboard
def test_every_panel_has_data(prometheus, name):
    # The owner in this namespace is on the node with a PMU.
    selected_values = {"namespace": "batch"} if name == "deployments" else {}
    view = DashboardView(name, prometheus, **selected_values)

    def check_results(panel, timestamp):
        for target in panel["targets"]:
            rows = view.query_rows(target, timestamp)
            needs_episode = (
                re.match(EPISODE_PANELS, panel["title"]) or IPC_DROP_FUNCTION in target["expr"]
            )
            assert rows or needs_episode, (panel["title"], target["expr"])
            assert all(math.isfinite(value) for _, value in rows), panel["title"]
            assert all(labels.get("instance") != UNRELATED for labels, _ in rows), panel["title"]
            if panel["type"] == "stat":
                assert len(rows) == 1, panel["title"]
            elif panel["type"] == "timeseries":
                assert len({format_legend(target, labels) for labels, _ in rows}) == len(rows)
        if panel["type"] == "table":
            # A column with other labels than the first would add rows of its own.
            row_counts = [len(view.query_rows(target, timestamp)) for target in panel["targets"]]
            assert len(view.query_table(panel["title"], timestamp)) == max(row_counts), panel[
                "title"
            ]

    for panel in get_panels(view.dashboard):
        retry_until_pass(lambda timestamp: check_results(panel, timestamp))


def test_every_metric_in_a_query_exists(prometheus):
    """Behind `or` and `unless`, a misspelt name would not empty its panel."""
    metric_names = set(re.findall(r"([\w:]+){job=", json.dumps(DASHBOARDS)))
    assert len(metric_names) > 50
    assert metric_names - set(prometheus.call_api("label/__name__/values")) == set()


def test_real_node_has_software_panels_and_lists_unavailable_events(prometheus):
    view = DashboardView("workloads", prometheus, instance=REAL, namespace="shop")
    reason_panel = view.get_panel("Why is a panel empty?")

    def check_results(timestamp):
        faults = view.query_graph("Page faults", timestamp)
        assert faults.keys() - {"shop/db-0/POD"} == {"shop/db-0/server", "the rest"}
        assert 100 < faults["shop/db-0/server"] < 1500
        missing = {
            labels["event"]: labels["reason"]
            for labels, _ in view.query_rows(*reason_panel["targets"], timestamp)
        }
        assert "fp_ops_scalable" in missing
        assert all(f'"{reason}: ' in json.dumps(reason_panel) for reason in missing.values())

    retry_until_pass(check_results)


def test_noisy_neighbour_is_visible_regardless_of_the_selected_pod(prometheus):
    view = DashboardView("workloads", prometheus, instance=FAKE, namespace="shop", pod="quiet")

    def check_results(timestamp):
        misses = view.query_graph("Cache culprits: LLC misses", timestamp)
        assert misses["batch/noisy/app"] > 10 * misses["shop/quiet/app"] > 0
        node = DashboardView("node", prometheus, instance=FAKE).query_graph(
            "LLC misses by CPU", timestamp
        )
        assert sum(misses.values()) == pytest.approx(sum(node.values()), rel=0.01)
        # The fake counts a fault as one instruction and one miss, and a nanosecond as a cycle.
        assert view.query_graph("LLC misses per thousand instructions (MPKI)", timestamp) == {
            "shop/quiet/app": pytest.approx(1000, rel=0.01)
        }
        for ratio in ("Instructions per cycle", "LLC miss ratio"):
            assert 0 < view.query_graph(ratio, timestamp)["shop/quiet/app"] < 0.01

    retry_until_pass(check_results)


def test_batch_jobs_and_docker_containers_are_in_rules_and_dashboards(prometheus):
    for matcher, replica_group in ('job_id="7"', ".*/job_7"), (
        'container="registry-1"',
        "registry",
    ):
        prometheus.wait_for(
            f"workload:hwperf_share_of_node_llc_misses:rate5m{{{matcher}}} "
            "* ignoring (replica_group) "
            f'workload:hwperf_replica_group:info{{replica_group=~"{replica_group}"}} > 0'
        )

    def check_results(timestamp):
        view = DashboardView("workloads", prometheus, instance=FAKE)
        names = [row["Workload"] for row in view.query_table("Workloads", timestamp)]
        assert "registry-1" in names and any(name.endswith("/job_7") for name in names), names

    retry_until_pass(check_results)


def test_a_pod_leads_to_its_executables_and_libraries(prometheus):
    view = DashboardView("workloads", prometheus, instance=FAKE, namespace="batch", pod="noisy")

    def check_results(timestamp):
        fractions = view.query_graph("Time by library", timestamp)
        assert fractions and all(name.endswith(" in batch/noisy/app") for name in fractions)
        assert sum(fractions.values()) == pytest.approx(1)
        misses = view.query_graph("LLC misses by library", timestamp)
        assert misses["load: load in batch/noisy/app"] > 0

    retry_until_pass(check_results)


@pytest.mark.parametrize(
    "name, title", [("node", "Top-down"), ("workloads", "Top-down of the selected workloads")]
)
def test_topdown_shares_sum_to_one(prometheus, name, title):
    shares = DashboardView(name, prometheus, instance=FAKE).query_graph(title, time.time() - 2)
    assert len(shares) == 4 and sum(shares.values()) == pytest.approx(1)


def test_process_and_unattributed_time_sum_to_the_devices(prometheus):
    def check_results(timestamp):
        lines = DashboardView("accelerators", prometheus, node=FAKE, device="0").query_graph(
            "Device $device by process", timestamp
        )
        device = lines.pop("device")
        assert device == pytest.approx(0.75, abs=0.05)
        assert sum(lines.values()) == pytest.approx(device)
        assert {name.split()[0] for name in lines} == {"trainer", "server", "unattributed"}
        idle = DashboardView("accelerators", prometheus).query_graph(
            "Idle but allocated memory", timestamp
        )
        assert idle == {"ml/notebook/app on nvidia 2 (fake)": 4 << 30}

    retry_until_pass(check_results)


def test_every_rule_evaluates_over_series_that_exist(prometheus):
    for rule in load_rules(*RULE_FILES):
        if "record" in rule and not re.match(EPISODE_RECORDS, rule["record"]):
            prometheus.wait_for(rule["expr"], seconds=20)
        else:
            # tests/rules makes each alert fire.
            for series in re.findall(r"[\w:]*hwperf_[\w:]+|\bup\b", rule["expr"]):
                if not re.match(EPISODE_RECORDS, series):
                    prometheus.wait_for(series, seconds=20)

    def get_rule_health():
        groups = prometheus.call_api("rules")["groups"]
        return [rule["health"] for group in groups for rule in group["rules"]]

    wait_until(
        lambda: get_rule_health() == ["ok"] * len(load_rules(*RULE_FILES)),
        "every rule to be healthy",
    )
    expected_alerts = "HwperfNoisyNeighbour|HwperfCpuContention|HwperfAcceleratorAllocatedIdle"
    assert prometheus.query(f'ALERTS{{alertname!~"{expected_alerts}"}}') == []
