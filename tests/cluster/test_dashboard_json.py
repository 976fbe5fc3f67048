"""The dashboards' JSON structure. This test runs no Grafana."""

import json
import re
import shutil

import pytest

from support.deployment.dashboards import DASHBOARDS, get_panels, get_query_variables
from support.deployment.tools import DEPS, run_command
from support.exporter import ROOT

NODE_MODULES = DEPS / "npm/node_modules"
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
# The Grafana units that the dashboards use.
UNITS = "none short percentunit si:/s suffix:× hertz flops Bps bytes watt kwatth celsius s".split()
SINGLE_NODE_UIDS = {"hwperf-node", "hwperf-workloads"}
for_each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)


def list_overrides(panel):
    overrides = panel["fieldConfig"]["overrides"]
    return [
        (item["id"], item["value"]) for override in overrides for item in override["properties"]
    ]


@pytest.mark.requires("grafana_schema")
def test_type_checks_against_grafanas_schema(tmp_path):
    texts = {name: json.dumps(dashboard, indent=1) for name, dashboard in DASHBOARDS.items()}
    mutations = {
        "bad_key": ('"gridPos"', '"gridPosition"'),
        "bad_option": ('"displayMode": "table"', '"displayMode": "tabular"'),
        "bad_style": ('"fillOpacity"', '"fillOpaque"'),
    }
    texts.update({name: texts["fleet"].replace(*mutation) for name, mutation in mutations.items()})
    (tmp_path / "node_modules").symlink_to(NODE_MODULES)
    shutil.copy(ROOT / "tests/cluster/dashboard_types.ts", tmp_path)
    for name, text in texts.items():
        start = "import type { Checked } from './dashboard_types';\nexport const it: Checked = "
        (tmp_path / f"{name}.ts").write_text(start + text)
    options = "--noEmit --strict --skipLibCheck --module nodenext".split()
    files = [f"{name}.ts" for name in texts]
    errors = run_command(NODE_MODULES / ".bin/tsc", *options, *files, cwd=tmp_path).stdout
    assert set(re.findall(r"^(\S+)\.ts\(", errors, re.MULTILINE)) == mutations.keys(), errors


@for_each_dashboard
def test_variables_follow_dashboard_linter(dashboard):
    assert dashboard["editable"] is False
    (source,) = (v for v in dashboard["templating"]["list"] if v["type"] == "datasource")
    assert (source["name"], source["label"]) == ("datasource", "Data source")
    variables = {v["name"]: v for v in get_query_variables(dashboard)}
    assert all(v["refresh"] == 2 and v["datasource"] == DATASOURCE for v in variables.values())
    assert variables["job"]["multi"] and variables["job"]["allValue"] == ".+"
    assert ("instance" in variables) == (dashboard["uid"] != "hwperf-deployments")
    if "instance" in variables:
        is_multi_value = dashboard["uid"] not in SINGLE_NODE_UIDS
        assert (
            variables["instance"]["multi"] == variables["instance"]["includeAll"] == is_multi_value
        )


@for_each_dashboard
def test_panels_follow_dashboard_linter(dashboard):
    # Grafana escapes the value of a variable for a regex only if it is multi-valued.
    required_matchers = [
        f'{v["name"]}{"=~" if v["multi"] else "="}"${v["name"]}"'
        for v in get_query_variables(dashboard)
        if v["name"] in ("job", "instance")
    ]
    for panel in get_panels(dashboard):
        assert panel["title"] and panel["description"] and panel["targets"]
        assert panel["datasource"] == DATASOURCE
        assert panel["fieldConfig"]["defaults"]["unit"] in UNITS
        assert {value for key, value in list_overrides(panel) if key == "unit"} <= set(UNITS)
        for query in (target["expr"] for target in panel["targets"]):
            assert not re.search(r"(hwperf|process|scrape)_[\w:]+(?![\w:{])", query)
            for function, name, matchers, window in re.findall(
                r"(?:(\w+)\()?([\w:]+){(.*?)}(?:\[(.*?)\])?", query
            ):
                if name != "pod:hwperf_owner:info":  # It is not from the exporter's job.
                    assert all(matcher in matchers for matcher in required_matchers), name
                # The volatile ECC count is meaningful as a total since the last reset.
                if name.endswith("_total") and 'scope="volatile"' not in matchers:
                    assert function in ("rate", "increase")
                assert function != "rate" or window in ("$__rate_interval", "$__range")


@for_each_dashboard
def test_panels_that_need_a_flag_are_collapsed(dashboard):
    for panel in (panel for panel in dashboard["panels"] if panel["type"] != "row"):
        needs_flag = panel["fieldConfig"]["defaults"]["noValue"].startswith("Needs --")
        assert not needs_flag, panel["title"]


@for_each_dashboard
def test_tooltips_do_not_repeat_the_no_data_text(dashboard):
    for panel in (panel for panel in get_panels(dashboard) if panel["type"] == "timeseries"):
        assert ("noValue", "-") in list_overrides(panel), panel["title"]


@for_each_dashboard
def test_links_pass_the_node_only_between_single_node_dashboards(dashboard):
    for link in dashboard["links"]:
        uids = {dashboard["uid"], re.match(r"/d/([\w-]+)", link["url"])[1]}
        assert not link["includeVars"]
        assert ("${instance:" in link["url"]) == (uids == SINGLE_NODE_UIDS)


@for_each_dashboard
def test_graphs_by_workload_are_wide_enough_for_their_legends(dashboard):
    for panel in get_panels(dashboard):
        if any("{{workload}}" in target.get("legendFormat", "") for target in panel["targets"]):
            assert panel["gridPos"]["w"] >= 12, panel["title"]


@for_each_dashboard
def test_hardware_panels_explain_missing_data(dashboard):
    hardware = r"_(cycles|instructions|llc_\w+|dram_\w+)_total|topdown|fp_ops"
    for panel in get_panels(dashboard):
        if all(re.search(hardware, target["expr"]) for target in panel["targets"]):
            reason = panel["fieldConfig"]["defaults"]["noValue"]
            assert "PMU" in reason or panel["title"] == "With a PMU", panel["title"]
            referenced_titles = re.findall(r"See '(.*?)'", reason)
            assert set(referenced_titles) <= {other["title"] for other in get_panels(dashboard)}


@for_each_dashboard
def test_every_other_dashboard_is_linked(dashboard):
    linked = set(re.findall(r'"/d/([\w-]+)', json.dumps(dashboard)))
    assert linked | {dashboard["uid"]} == {other["uid"] for other in DASHBOARDS.values()}
