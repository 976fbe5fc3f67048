"""Values that users wrote for chart 0.1.0 have the same effect."""

import yaml

from support.deployment.chart import get_config_text
from support.deployment.tools import needs_cluster_tools, render_chart
from support.exporter import FIXTURES

pytestmark = needs_cluster_tools
VALUES = yaml.safe_load((FIXTURES / "release_0.1.0/chart_values.yaml").read_text())


def test_every_value_of_0_1_0_reaches_the_pod():
    objects = render_chart(VALUES)
    (daemon_set,) = objects["DaemonSet"]
    metadata, pod = (daemon_set["spec"]["template"][key] for key in ("metadata", "spec"))
    (container,) = pod["containers"]
    assert VALUES["podLabels"].items() <= metadata["labels"].items()
    assert VALUES["podAnnotations"].items() <= metadata["annotations"].items()
    for key in ("imagePullSecrets", "tolerations", "priorityClassName", "hostPID"):
        assert pod[key] == VALUES[key]
    assert VALUES["nodeSelector"].items() <= pod["nodeSelector"].items()
    required = pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    (term,) = required["nodeSelectorTerms"]
    assert {"key": "zone", "operator": "In", "values": ["a"]} in term["matchExpressions"]
    assert pod["runtimeClassName"] == "gpu-runtime"
    assert VALUES["extraVolumes"][0] in pod["volumes"]
    assert VALUES["mlu"]["library"] in [
        volume["hostPath"]["path"] for volume in pod["volumes"] if "hostPath" in volume
    ]
    assert container["image"] == "registry.example/hwperf-exporter:0.1.0-1"
    assert container["imagePullPolicy"] == "Always"
    assert container["resources"] == VALUES["resources"]
    assert container["ports"][0]["containerPort"] == 9999
    assert container["securityContext"]["privileged"] is True
    assert container["securityContext"]["seLinuxOptions"] == VALUES["seLinuxOptions"]
    assert VALUES["extraVolumeMounts"][0] in container["volumeMounts"]
    config = yaml.safe_load(get_config_text(objects, daemon_set))
    assert config["event"] == ["default", "topdown"]
    assert config["workload.exclude"] == ["^/user.slice"]
    assert config["process"] == ["web=^nginx$"]


def test_every_value_of_0_1_0_reaches_the_monitoring_objects():
    objects = render_chart(VALUES)
    (monitor,), (rules,) = objects["PodMonitor"], objects["PrometheusRule"]
    (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
    for key in ("interval", "tlsConfig", "basicAuth"):
        assert endpoint[key] == VALUES["podMonitor"][key]
    for key in ("relabelings", "metricRelabelings"):
        assert endpoint[key][-1:] == VALUES["podMonitor"][key]
    assert [item["metadata"]["labels"]["release"] for item in (monitor, rules)] == [
        "monitoring"
    ] * 2
    assert "https://wiki.example/runbook#hwperfexporterdown" in yaml.dump(rules)
    (policy,) = objects["NetworkPolicy"]
    assert policy["spec"]["ingress"][0]["from"] == VALUES["networkPolicy"]["from"]
    config_maps = {item["metadata"]["name"]: item["metadata"] for item in objects["ConfigMap"]}
    for name in ("accelerators", "fleet", "node", "quality", "workloads"):
        metadata = config_maps[f"a-hwperf-exporter-{name}"]
        assert metadata["labels"]["grafana_dashboard"] == "2"
        assert metadata["annotations"] == VALUES["dashboards"]["annotations"]
