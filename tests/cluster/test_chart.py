"""The Helm chart's rendered manifests."""

import base64
import json
import shutil
from pathlib import Path

import pytest
import yaml

from support.certificates import HASH
from support.deployment.chart import OPERATOR, get_config_text, render_pod
from support.deployment.tools import (
    CHART,
    check_output,
    needs_cluster_tools,
    render_chart,
    run_command,
)
from support.exporter import ROOT, run_binary
from support.rules import RULE_FILES, load_rules

pytestmark = needs_cluster_tools
DIGEST = "sha256:" + "0" * 64


def list_host_paths(pod):
    return [volume["hostPath"]["path"] for volume in pod["volumes"] if "hostPath" in volume]


def render_rules(values):
    (resource,) = render_chart({"prometheusRule": values}, *OPERATOR)["PrometheusRule"]
    assert all(group["rules"] for group in resource["spec"]["groups"])
    return [rule for group in resource["spec"]["groups"] for rule in group["rules"]]


def test_lints_and_has_the_programs_version():
    check_output("helm", "lint", "--strict", CHART)
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert version in run_binary("--version").stdout.split()


def test_generated_files_are_current(tmp_path):
    check_output(ROOT / "scripts/generate", tmp_path)
    generated_files = {file.relative_to(tmp_path) for file in tmp_path.rglob("*.*")}
    committed_files = [*ROOT.glob("dashboards/*.json"), *CHART.glob("files/*/*")]
    assert {file.relative_to(ROOT) for file in committed_files} < generated_files
    stale = [
        file
        for file in generated_files
        if not (ROOT / file).exists() or (tmp_path / file).read_text() != (ROOT / file).read_text()
    ]
    assert stale == [], "run scripts/generate"


def test_copy_of_the_directory_renders_the_same(tmp_path):
    copy = shutil.copytree(CHART, tmp_path / "chart", symlinks=True)
    assert render_chart({}, *OPERATOR, chart=copy) == render_chart({}, *OPERATOR)


@pytest.mark.parametrize("values", [{}, {"nvidia": {"enabled": True}, "mlu": {"enabled": True}}])
def test_upgrade_with_the_values_and_selector_of_0_1_0(tmp_path, values):
    copy = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(Path(__file__).with_name("chart_values_0.1.0.yaml"), copy / "values.yaml")
    objects = render_chart(values, *OPERATOR, chart=copy)
    # The values of 0.1.0 keep its lower requests.
    resources = {"requests": {"cpu": "10m", "memory": "32Mi"}}
    assert objects == render_chart({**values, "resources": resources}, *OPERATOR)
    (daemon_set,) = objects["DaemonSet"]
    assert daemon_set["metadata"]["name"] == "a-hwperf-exporter"
    labels = {"app.kubernetes.io/name": "hwperf-exporter", "app.kubernetes.io/instance": "a"}
    assert daemon_set["spec"]["selector"] == {"matchLabels": labels}


def test_least_privilege_by_default():
    pod, container = render_pod({})
    assert container["securityContext"] == {
        "runAsUser": 0,
        "readOnlyRootFilesystem": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"], "add": ["PERFMON", "BPF"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert pod["automountServiceAccountToken"] is False
    assert not {"hostPID", "hostIPC", "hostNetwork"} & pod.keys()
    assert all(mount["readOnly"] for mount in container["volumeMounts"])
    assert list_host_paths(pod) == ["/sys/fs/cgroup", "/var/log/containers"]


@pytest.mark.parametrize(
    "values",
    [
        {"hostPID": True},
        {"config": {"process": ["db=postgres"]}},
        {"config": {"sample": "cpu-clock"}},
        {"config": {"collector": {"library": True}}},
        {"config": {"Collector.Library": True}},
        {"nvidia": {"enabled": True}},
    ],
)
def test_values_that_name_processes_imply_host_pid(values):
    pod, container = render_pod(values)
    assert pod["hostPID"]
    assert "SYS_PTRACE" in container["securityContext"]["capabilities"]["add"]


def test_sys_resource_is_added_only_on_request():
    for is_set in (False, True):
        _, container = render_pod({"sysResource": is_set})
        assert ("SYS_RESOURCE" in container["securityContext"]["capabilities"]["add"]) == is_set


def test_nvidia_exposes_every_gpu_and_requests_none():
    pod, container = render_pod({"nvidia": {"enabled": True}})
    assert pod["runtimeClassName"] == "nvidia"
    assert {"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"} in container["env"]
    assert container["resources"]["limits"].keys() == {"cpu", "memory"}


@pytest.mark.parametrize("name", ["mig", "kernelLog"])
def test_nvidia_values_that_need_a_privileged_container(name):
    for is_enabled in (False, True):
        _, container = render_pod({"nvidia": {"enabled": is_enabled, name: True}})
        assert container["securityContext"].get("privileged", False) == is_enabled


@pytest.mark.parametrize(
    "values, expected",
    [
        ({"nvidia": {"enabled": True}}, ["/var/lib/kubelet/pod-resources"]),
        ({"hostPID": True}, ["/var/lib/kubelet/pod-resources"]),
        ({"mlu": {"enabled": True}, "kubeletRoot": "/data/k/"}, ["/data/k/pod-resources"]),
        ({"nvidia": {"enabled": True}, "podResources": {"enabled": False}}, []),
        ({"config": {"sample": "cpu-clock"}}, []),
    ],
)
def test_pod_resources_are_mounted_for_accelerators(values, expected):
    pod, container = render_pod(values)
    assert [path for path in list_host_paths(pod) if "pod-resources" in path] == expected
    assert all(mount["readOnly"] for mount in container["volumeMounts"])


@pytest.mark.parametrize("value, is_mounted", [(True, True), ("On", True), ("false", False)])
def test_resctrl_is_mounted_for_its_collector(value, is_mounted):
    pod, _ = render_pod({"config": {"collector": {"resctrl": value}}})
    assert ("/sys/fs/resctrl" in list_host_paths(pod)) == is_mounted


def test_config_is_flattened_and_the_charts_keys_win():
    process = {"name": "db", "pid_file": "/run/db.pid"}
    config = {"Path": {"cgroupfs": "/x"}, "workload": {"Cost_Budget": "1%"}, "process": process}
    objects = render_chart({"config": config, "port": 9000})
    assert yaml.safe_load(get_config_text(objects, objects["DaemonSet"][0])) == {
        "path.cgroupfs": "/host/cgroup",
        "process": process,
        "web.listen-address": ":9000",
        "workload.cost-budget": "1%",
    }


def test_names_and_common_labels_apply_to_every_object():
    values = {
        "nameOverride": "counters",
        "fullnameOverride": "pmu",
        "namespaceOverride": "monitoring",
        "commonLabels": {"team": "platform", "app.kubernetes.io/instance": "ignored"},
        "openShift": True,
        "networkPolicy": {"enabled": True},
    }
    objects = render_chart(values, *OPERATOR)
    expected_labels = {
        "team": "platform",
        "app.kubernetes.io/name": "counters",
        "app.kubernetes.io/instance": "a",
    }
    for metadata in (item["metadata"] for items in objects.values() for item in items):
        assert metadata["name"].split("-")[0] == "pmu"
        assert metadata["namespace"] == "monitoring"
        assert expected_labels.items() <= metadata["labels"].items()
    assert objects["DaemonSet"][0]["spec"]["template"]["metadata"]["labels"] == expected_labels
    (endpoint,) = objects["PodMonitor"][0]["spec"]["podMetricsEndpoints"]
    job = {"action": "replace", "replacement": "hwperf-exporter", "targetLabel": "job"}
    assert job in endpoint["relabelings"]


def test_pod_and_scrape_values_are_passed_through():
    seccomp_profile = {"type": "Localhost", "localhostProfile": "perf.json"}
    values = {
        "image": {"repository": "example.com/hwperf", "tag": "1", "digest": DIGEST},
        "seccompProfile": seccomp_profile,
        "updateStrategy": {"rollingUpdate": {"maxUnavailable": 3}},
        "podMonitor": {"interval": "1m", "scrapeTimeout": "60s", "sampleLimit": 2000000},
    }
    objects = render_chart(values, *OPERATOR)
    spec = objects["DaemonSet"][0]["spec"]
    (container,) = spec["template"]["spec"]["containers"]
    assert container["image"] == f"example.com/hwperf:1@{DIGEST}"
    assert container["securityContext"]["seccompProfile"] == seccomp_profile
    assert spec["updateStrategy"] == {"type": "RollingUpdate", **values["updateStrategy"]}
    monitor = objects["PodMonitor"][0]["spec"]
    assert monitor["sampleLimit"] == 2000000
    assert monitor["podMetricsEndpoints"][0]["scrapeTimeout"] == "60s"


@pytest.mark.parametrize(
    "values, expected_name",
    [
        ({}, "a-hwperf-exporter"),
        ({"name": "mine", "annotations": {"a": "b"}}, "mine"),
        ({"create": False}, "default"),
        ({"create": False, "name": "mine"}, "mine"),
    ],
)
def test_only_the_charts_own_service_account_gets_the_scc(values, expected_name):
    objects = render_chart({"serviceAccount": values}, "-a=security.openshift.io/v1")
    assert (
        objects["DaemonSet"][0]["spec"]["template"]["spec"]["serviceAccountName"] == expected_name
    )
    if values.get("create", True):
        (account,), (binding,) = objects["ServiceAccount"], objects["RoleBinding"]
        assert account["metadata"]["name"] == binding["subjects"][0]["name"] == expected_name
        assert account["metadata"].get("annotations") == values.get("annotations")
        assert binding["roleRef"]["name"] == "system:openshift:scc:privileged"
    else:
        assert not {"ServiceAccount", "RoleBinding"} & objects.keys()


@pytest.mark.parametrize(
    "values, seccomp_type, selinux_options",
    [
        ({}, "Unconfined", {"type": "spc_t"}),
        ({"sysAdmin": True, "seLinuxOptions": {"type": "a"}}, "RuntimeDefault", {"type": "a"}),
        ({"openShift": False}, "RuntimeDefault", None),
    ],
)
def test_openshift_security_context(values, seccomp_type, selinux_options):
    _, container = render_pod(values, "-a=security.openshift.io/v1")
    assert container["securityContext"]["seccompProfile"] == {"type": seccomp_type}
    assert container["securityContext"].get("seLinuxOptions") == selinux_options


def test_alerts_can_be_disabled_and_labelled():
    rules = load_rules(*RULE_FILES)
    alert_names = [rule["alert"] for rule in rules if "alert" in rule]
    assert render_rules({"disabledAlerts": alert_names}) == [r for r in rules if "record" in r]
    expected = [
        {**rule, "labels": {**rule["labels"], "team": "a"}} if "alert" in rule else rule
        for rule in rules
        if rule.get("alert") != alert_names[0]
    ]
    values = {"disabledAlerts": alert_names[:1], "alertLabels": {"team": "a"}}
    assert render_rules(values) == expected


def test_operator_resources_depend_on_the_installed_crds():
    kinds = {"PodMonitor", "PrometheusRule"}
    assert not kinds & render_chart({}).keys()
    assert kinds <= render_chart({}, *OPERATOR).keys()
    off = {"podMonitor": {"enabled": False}, "prometheusRule": {"enabled": False}}
    assert not kinds & render_chart(off, *OPERATOR).keys()


def test_contains_every_rule_and_dashboard():
    objects = render_chart({}, *OPERATOR)
    groups = objects["PrometheusRule"][0]["spec"]["groups"]
    assert [rule for group in groups for rule in group["rules"]] == load_rules(*RULE_FILES)
    assert len({group["name"] for group in groups}) == len(groups)
    actual_dashboards = [
        json.loads(text)
        for config in objects["ConfigMap"]
        if config["metadata"]["labels"].get("grafana_dashboard") == "1"
        for text in config["data"].values()
    ]
    assert actual_dashboards == [
        json.loads(f.read_text()) for f in sorted(ROOT.glob("dashboards/*.json"))
    ]


def test_password_hashes_stay_in_a_secret():
    objects = render_chart({"web": {"basicAuthUsers": {"prometheus": HASH}}})
    (secret,) = objects.pop("Secret")
    web_config = yaml.safe_load(base64.b64decode(secret["data"]["web.yml"]))
    assert web_config == {"basic_auth_users": {"prometheus": HASH}}
    assert HASH not in str(objects)


@pytest.mark.parametrize(
    "setting, cause",
    [
        ("sysadmin=true", "sysadmin"),
        ("nvidia.enabled=yes", "nvidia/enabled"),
        ("port=80", "port"),
        ("config.web.telemetry-path=/m", "must not have web keys"),
        ("config.log.level=info,config.LOG.level=warn", "sets log.level twice"),
        ("image.digest=latest", "image/digest"),
        ("seccompProfile.type=unconfined", "seccompProfile/type"),
        ("prometheusRule.disabledAlerts={Noisy}", "unknown alert Noisy; the alerts are Hwperf"),
        ("podMonitor.scrapeTimeout=1m", "scrapeTimeout 1m exceeds podMonitor.interval 15s"),
        ("podMonitor.interval=15", "interval"),
        ("web.basicAuthUsers.me=password", "basicAuthUsers"),
        ("web.clientAuth=true", "needs web.tlsSecret"),
        ("web.tlsSecret=tls", "needs podMonitor.tlsConfig"),
        (f"web.basicAuthUsers.me={HASH}", "needs podMonitor.basicAuth"),
    ],
)
def test_invalid_values_are_rejected(setting, cause):
    result = run_command("helm", "template", CHART, *OPERATOR, "--set", setting)
    assert result.returncode != 0
    assert cause in result.stderr
