"""The guides on a real cluster, from the chart's default values. test_queries.py runs these."""

import contextlib
import re
from types import SimpleNamespace

import pytest
import yaml
from pytest import approx

from support.deployment.dashboards import retry_until_pass
from support.deployment.owner_metrics import OwnerMetrics
from support.guides import Guide, follows_guide, get_last_scrape_time, parse_report
from support.profiling import FUNCTIONS
from support.prometheus import make_static_job
from support.rules import RULE_FILES

NAMESPACE = "guides"
CLOCK = "hwperf_workload_clock_seconds_total"
# The container runtime's own CPU time in a pod's cgroups, at most.
POD_START_SECONDS = 0.1


def make_pod_spec(*command):
    container = {
        "name": "app",
        "image": "localhost/load:test",
        "imagePullPolicy": "Never",
        "command": list(map(str, command)),
        "resources": {"requests": {"cpu": "200m"}},
    }
    return {
        "containers": [container],
        "restartPolicy": "Never",
        "securityContext": {"runAsUser": 1000},
        "terminationGracePeriodSeconds": 0,
    }


def make_spinning_pod_spec(cpu_seconds):
    """It sleeps first, because a container has no name until kubelet has linked its log."""
    return make_pod_spec("/load", "sleep", 0.5, "spin", cpu_seconds)


def make_object(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def assert_cpu_seconds(actual, expected, pod_count=1):
    assert actual.keys() == expected.keys()
    for name, seconds in expected.items():
        assert 0.95 * seconds < actual[name] < seconds + pod_count * POD_START_SECONDS, actual


def get_receiver_jobs(collector_config):
    return collector_config["receivers"]["prometheus"]["config"]["scrape_configs"]


class TestGuidesOnTheCluster:
    @pytest.fixture(scope="class")
    def servers(self, cluster):
        """Two Prometheus servers scrape the exporter: as the chart and as the Collector would.

        They start together, because each takes five seconds to discover its target.
        """
        cluster.add_operator_resources()
        cluster.install_release("hwperf", {})
        cluster.kubectl("create", "namespace", NAMESPACE)
        collector_config = yaml.safe_load(*Guide("opentelemetry", [1]).get_texts(1, "yaml"))
        with contextlib.ExitStack() as stack:
            owners = stack.enter_context(OwnerMetrics(cluster, []))
            jobs = [cluster.make_pod_monitor_job(), make_static_job("owners", owners.port)]
            prometheus = stack.enter_context(cluster.start_prometheus(jobs, RULE_FILES))
            receiver_jobs = get_receiver_jobs(collector_config)
            receiver = stack.enter_context(cluster.start_prometheus(receiver_jobs))
            for server in prometheus, receiver:
                server.wait_for(CLOCK, seconds=120)
            cluster.kubectl("-n", NAMESPACE, "wait", "--for=create", "serviceaccount/default")
            yield SimpleNamespace(owners=owners, prometheus=prometheus, receiver=receiver)
        cluster.kubectl("delete", "namespace", NAMESPACE, "--wait=false")

    @follows_guide("batch-jobs", 1, 2, 3)
    def test_cron_job_has_the_cpu_time_of_its_deleted_runs(self, guide, cluster, servers):
        def make_job_spec(seconds):
            return {"template": {"spec": make_spinning_pod_spec(seconds)}}

        guide.placeholders = {"NAMESPACE": NAMESPACE}
        prometheus, runs = servers.prometheus, ["backup-1", "backup-2"]
        schedule = {"schedule": "@daily", "suspend": True}
        job_template = {"spec": make_job_spec(0.6)}
        cluster.apply_objects(
            NAMESPACE,
            make_object("batch/v1", "CronJob", "backup", **schedule, jobTemplate=job_template),
            make_object("batch/v1", "Job", "migration", **make_job_spec(0.4)),
            make_object("v1", "Pod", "debug", **make_spinning_pod_spec(0.2)),
        )
        for run in runs:
            cluster.kubectl("-n", NAMESPACE, "create", "job", run, "--from=cronjob/backup")
        wait = ("-n", NAMESPACE, "wait", "--all", "--timeout=120s")
        cluster.kubectl(*wait, "jobs", "--for=jsonpath={.status.succeeded}=1")
        cluster.kubectl(*wait, "pods", "--for=jsonpath={.status.phase}=Succeeded")
        servers.owners.reload_objects()
        prometheus.wait_for('count(pod:hwperf_owner:info{owner_name="backup"}) == 2')
        cluster.kubectl("-n", NAMESPACE, "delete", "jobs,pods", "--all")
        servers.owners.reload_objects()
        prometheus.wait_for('absent(pod:hwperf_owner:info{owner_name="backup"})')

        def check_queries(_):
            timestamp = get_last_scrape_time(prometheus)
            by_cron_job = guide.run_query(1, prometheus, timestamp, "owner_name")
            assert_cpu_seconds(by_cron_job, {"backup": 1.2}, pod_count=2)
            by_job = guide.run_query(2, prometheus, timestamp, "owner_name")
            assert_cpu_seconds(by_job, {**dict.fromkeys(runs, 0.6), "migration": 0.4})
            assert_cpu_seconds(guide.run_query(3, prometheus, timestamp, "pod"), {"debug": 0.2})

        # A new series has its true value one scrape after its 0.
        retry_until_pass(check_queries)

    @follows_guide("opentelemetry", 1, 2, 3)
    def test_receiver_config_keeps_labels_types_and_zeros(self, guide, cluster, servers):
        """Prometheus substitutes for the Collector's receiver, which embeds its scrape code."""
        guide.placeholders = {"NAMESPACE": NAMESPACE, "POD": "new"}
        config = yaml.safe_load(*guide.get_texts(1, "yaml"))
        for kind, names in config["service"]["pipelines"]["metrics"].items():
            assert names == list(config[kind])

        cluster.apply_objects(
            NAMESPACE, make_object("v1", "Pod", "new", **make_spinning_pod_spec(0.1))
        )
        # The zero is served to each of the two servers.
        for server in servers.prometheus, servers.receiver:
            server.wait_for(f'{CLOCK}{{pod="new",container="app"}} > 0.05')
            timestamp = get_last_scrape_time(server)
            first_values = guide.run_query(3, server, timestamp, "container")
            assert first_values["app"] == max(first_values.values()) == 0
        (rows,) = guide.run_queries(2, servers.receiver, timestamp)
        targets = {(labels["instance"], labels["namespace"]) for labels, _ in rows}
        assert targets == {("node1", "hwperf"), ("node1", NAMESPACE)}

        # The remote write exporter collapses underscores, and moves or adds a counter's "total".
        metadata = servers.receiver.call_api("metadata")
        assert len(metadata) > 20
        for name, (family,) in metadata.items():
            assert re.fullmatch("[a-z][a-z0-9]*(_[a-z0-9]+)*", name)
            assert (family["type"] == "counter") == name.endswith("_total"), name
            assert family["type"] == "gauge" or name.split("_").count("total") == 1, name

    @follows_guide("pod-to-function", 1, 2, 3, 4)
    def test_hot_function_of_a_pod_is_named(self, guide, cluster, servers):
        """The pod's CPU time and its page faults are both divided 3 to 1 between two functions."""
        guide.placeholders = {"NAMESPACE": NAMESPACE, "POD": "cart", "10s": "1s"}
        pod_spec = make_pod_spec("/two_libraries", *["spin", 0.1, "faults", 400] * 2000)
        cluster.apply_objects(NAMESPACE, make_object("v1", "Pod", "cart", **pod_spec))
        env = {"KUBECONFIG": str(cluster.directory / "kubeconfig"), "HOME": str(cluster.directory)}
        guide.run_commands(1, env=env)
        cluster.kubectl(
            "-n", NAMESPACE, "wait", "--for=condition=Ready", "pod/cart", "--timeout=120s"
        )
        for step, event in (3, "cpu-clock|cycles"), (4, "page-faults"):
            output = guide.run_commands(2, step, env=env)
            assert re.match(event, output), output
            percentages = parse_report(output)
            assert percentages["two_libraries"] == 100, output
            assert [percentages[name] for name in FUNCTIONS] == approx([75, 25], abs=10), output
