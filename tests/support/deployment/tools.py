"""The external programs that deployment tests run."""

import os
import subprocess

import pytest
import yaml

from support.exporter import ROOT

DEPS = ROOT / "build/deps"
CLUSTER_TOOLS = DEPS / "cluster/bin"
BASE_ROOT = DEPS / "base-root.tar"
SANDBOX_DIRECTORY = ROOT / "tests/cluster/sandbox"
CHART = ROOT / "deploy/helm/hwperf-exporter"
FROM_SOURCE = bool(os.environ.get("HWPERF_FROM_SOURCE"))
PATH = f"{CLUSTER_TOOLS}:{DEPS}/runtime/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin:{os.environ['PATH']}"

needs_cluster_tools = pytest.mark.requires("cluster_tools")


def run_command(*command, env=None, **options):
    options = {"input": "", "capture_output": True, "text": True, "timeout": 600, **options}
    # Never the user's own cluster.
    env = {**os.environ, "PATH": PATH, "KUBECONFIG": os.devnull, **(env or {})}
    return subprocess.run(list(map(str, command)), env=env, **options)


def check_output(*command, **options):
    """Returns the command's stdout, and asserts that it exits with 0."""
    result = run_command(*command, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def render_chart(values, *arguments, chart=CHART):
    """The chart's objects, in lists by kind."""
    text = check_output("helm", "template", "a", chart, "-f-", *arguments, input=yaml.dump(values))
    objects = {}
    for manifest in filter(None, yaml.load_all(text, yaml.CSafeLoader)):
        objects.setdefault(manifest["kind"], []).append(manifest)
    return objects
