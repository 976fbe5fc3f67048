"""What users wrote for release 0.1.0 still works, or CHANGELOG.md gives the upgrade step.

tests/fixtures/release_0.1.0 records that release's interface, so its files must not change.
"""

import json
import re
import shlex
import subprocess

import pytest
import yaml

from support.accelerators import FakeAccelerators
from support.exporter import BUILD, FIXTURES, ROOT, run_binary, wait_until
from support.machines import write_fake_machine
from support.rules import load_rules

RELEASE = FIXTURES / "release_0.1.0"

# The families whose labels have changed: (removed, added).
CHANGED_LABELS = {
    "hwperf_attribution_measured_seconds_total": ({"cpu"}, set()),
    "hwperf_attribution_estimated_seconds_total": ({"cpu"}, set()),
    "hwperf_attribution_cost_seconds_total": ({"cpu"}, set()),
    "hwperf_attribution_switch_cost_seconds": ({"cpu"}, set()),
    "hwperf_library_clock_seconds_total": (set(), {"cgroup"}),
}
# Which of these a series has depends on what else runs on the machine.
WORKLOAD_LABELS = {"namespace", "pod", "container", "job_id"}

# The event specs in the manual of 0.1.0, and their names on a Skylake.
EVENT_NAMES = {
    "cpu-clock": "clock_seconds",
    "cs": "context_switches",
    "ref-cycles": "ref_cycles",
    "L1-dcache-load-misses": "l1d_load_misses",
    "cache-misses": "cache_misses",
    "INST_RETIRED": "instructions",
    "LLC_REFS": "llc_references",
    "PAPI_L3_TCM": "llc_misses",
    "r1234": "r1234",
    "r81d0": "loads",
    "cpu/event=0xd0,umask=0x82/": "stores",
    "cpu/event=0xa3,umask=4,cmask=4/": "event_0xa3_umask_4_cmask_4",
    "branches:k": "branches_kernel",
    "dram_fills=r4844:u": "dram_fills",
}


def load_fixture(name):
    return yaml.safe_load((RELEASE / name).read_text())


def list_flags(section, prefix=""):
    """The flags that equal a configuration, except for its mappings in lists."""
    for key, value in section.items():
        name = prefix + key.lower().replace("_", "-")
        if isinstance(value, dict):
            yield from list_flags(value, f"{name}.")
        elif isinstance(value, list):
            yield from (f"--{name}={item}" for item in value if isinstance(item, str))
        else:
            yield f"--{name}" if value is True else f"--{name}={value}"


def list_keys(document, path):
    """The keys of all objects at the dotted `path`."""
    objects = [document]
    for key in filter(None, path.split(".")):
        objects = [child for parent in objects for child in parent[key]]
    return {key for item in objects for key in item}


@pytest.mark.parametrize("source", ["file", "flags"])
def test_every_setting_is_accepted(root, tmp_path, source):
    with FakeAccelerators() as fakes:
        file_settings = {
            "path.container-logs": str(fakes.log_directory),
            "perf-events-config": str(FIXTURES / "cadvisor_events.json"),
        }
        (tmp_path / "config.yml").write_text(
            (RELEASE / "config.yml").read_text() + yaml.dump(file_settings)
        )
        flags = [f"--config.file={tmp_path}/config.yml"]
        if source == "flags":
            flags = list(list_flags(load_fixture("config.yml") | file_settings))
        flags += [flag for flag in fakes.flags if flag.startswith("--accelerator.")]
        result = run_binary("doctor", "--json", *flags, env=fakes.env)
    assert result.stdout, result.stderr
    findings = json.loads(result.stdout)["findings"]
    assert {"dram_fills", "my_switches", "busy"} <= {
        word for finding in findings for word in re.findall(r"\w+", finding["subject"])
    }


def test_event_specs_keep_their_names(tmp_path):
    machine_flags = write_fake_machine("skylake", tmp_path)
    result = run_binary("list", "--json", *machine_flags, ",".join(EVENT_NAMES))
    names = [event["name"] for event in json.loads(result.stdout)["events"]]
    assert names == list(EVENT_NAMES.values())


def test_metrics_keep_their_names_types_and_labels(root):
    expected = load_fixture("metrics.yml")
    flags = ("--process=a=b", "--sample=cpu-clock", "--accelerator.interval=200ms")
    with FakeAccelerators() as fakes, fakes.run_exporter(*flags) as exporter:
        fakes.start_steady_load()
        wait_until(lambda: expected.keys() <= exporter.scrape().families.keys(), "every family")
        scrape = exporter.scrape()
    types = dict(re.findall(r"^# TYPE (\S+) (\S+)", scrape.text, re.M))
    for family, (expected_type, *expected_labels) in expected.items():
        removed, added = CHANGED_LABELS.get(family, (set(), set()))
        labels = {name for row in scrape.series(family) for name in row[0]}
        assert types[family] == expected_type, family
        # Only a hybrid CPU has core_type.
        assert labels - WORKLOAD_LABELS - {"core_type"} == set(expected_labels) - removed | added


def test_the_changelog_has_a_step_for_each_family_with_changed_labels():
    changelog = (ROOT / "CHANGELOG.md").read_text()
    patterns = re.findall(r"`(hwperf_\w+\*?)`", changelog.partition("\n### Added\n")[0])
    for family in CHANGED_LABELS:
        assert any(re.fullmatch(pattern.replace("*", ".*"), family) for pattern in patterns), family


def test_rules_and_alerts_keep_their_names_and_files():
    for file_name, expected_names in load_fixture("rules.yml").items():
        rules = load_rules(ROOT / "deploy/rules" / file_name)
        assert set(expected_names) <= {rule.get("record") or rule["alert"] for rule in rules}


@pytest.mark.parametrize("command_line, expected_keys", load_fixture("json_keys.yml").items())
def test_json_keeps_its_keys(root, command_line, expected_keys):
    command, *arguments = shlex.split(command_line)
    result = run_binary(command, "--json", *arguments)
    assert result.stdout, result.stderr
    document = json.loads(result.stdout)
    for path, keys in expected_keys.items():
        assert set(keys) - list_keys(document, path) == set(), path


def test_a_region_program_compiles():
    flags = ["-std=c++17", "-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    include_flag = f"-I{ROOT}/core/region/include"
    subprocess.run(["g++", *flags, include_flag, RELEASE / "region_program.cpp"], check=True)


def test_the_region_library_keeps_its_soname_and_symbols():
    library = BUILD / "core/region/libhwperf_region.so.0.1"
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    expected_symbols = set((RELEASE / "region_symbols.txt").read_text().split())
    assert expected_symbols - set(re.findall(r" T (\w+)", listing)) == set()
