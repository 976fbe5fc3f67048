"""With HWPERF_STRICT_SKIPS=1, only a declared optional requirement may skip a test."""

import os
import re
import subprocess
import sys

import pytest

from support.exporter import BUILD, ROOT

pytestmark = pytest.mark.release_only

CONFTEST = """
from support.requirements import REQUIREMENTS, Requirement

pytest_plugins = ["support.selection"]
REQUIREMENTS["met"] = Requirement("nothing", lambda: True)
REQUIREMENTS["device"] = Requirement("a device", lambda: False, is_optional=True)
REQUIREMENTS["tool"] = Requirement("a tool", lambda: False)
"""
SKIPPING_TESTS = """
import pytest
from support.requirements import require

@pytest.fixture(scope="module")
def device(): require("device")

@pytest.mark.requires("met")
def test_met(): pass
@pytest.mark.requires("met", "device")
def test_optional_marker(): assert False
def test_optional_fixture(device): assert False
def test_optional_cached_fixture(device): assert False
def test_optional_call(): require("device")

@pytest.mark.requires("tool")
def test_mandatory_marker(): pass
def test_mandatory_call(): require("tool")
def test_skip_call(): pytest.skip("needs a device")
@pytest.mark.skipif(True, reason="needs a device")
def test_skipif(): pass
@pytest.mark.xfail(reason="known fault")
def test_xfail(): assert False
@pytest.mark.parametrize("value", [])
def test_empty(value): pass
"""
MARKED_TESTS = """
import pytest

def test_default(): pass
@pytest.mark.release_only
def test_release_only(): pass
@pytest.mark.single_threaded
def test_single_threaded(): pass
"""
OPTIONAL_NAMES = [f"optional_{name}" for name in ("marker", "fixture", "cached_fixture", "call")]


def run_pytest(directory, source, **environment):
    """Returns the exit status, each test's outcome, and the output."""
    (directory / "conftest.py").write_text(CONFTEST)
    (directory / "test_sample.py").write_text(source)
    environment |= {"PYTHONPATH": str(ROOT / "tests"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-v", "-rs"],
        cwd=directory,
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
    )
    outcomes = dict(re.findall(r"::test_(\w+)\S* ([A-Z]+)", result.stdout))
    return result.returncode, outcomes, result.stdout + result.stderr


def test_by_default_every_skip_passes_with_its_reason(tmp_path):
    status, outcomes, output = run_pytest(tmp_path, SKIPPING_TESTS, HWPERF_STRICT_SKIPS="0")
    assert status == 0, output
    assert len(outcomes) == 11 and set(outcomes.values()) == {"PASSED", "SKIPPED", "XFAIL"}
    assert "needs a device" in output and "needs a tool" in output


def test_in_strict_mode_only_an_optional_requirement_skips(tmp_path):
    status, outcomes, output = run_pytest(tmp_path, SKIPPING_TESTS, HWPERF_STRICT_SKIPS="1")
    assert status == 1, output
    assert outcomes == {
        "met": "PASSED",
        **dict.fromkeys(OPTIONAL_NAMES, "SKIPPED"),
        **dict.fromkeys(["mandatory_marker", "skipif", "empty"], "ERROR"),
        **dict.fromkeys(["mandatory_call", "skip_call", "xfail"], "FAILED"),
    }
    assert "unexpected skip with HWPERF_STRICT_SKIPS=1: Skipped: needs a tool" in output


def test_in_strict_mode_a_skipped_module_is_an_error(tmp_path):
    source = "import pytest\npytest.importorskip('absent_module')"
    status, _, output = run_pytest(tmp_path, source, HWPERF_STRICT_SKIPS="1")
    assert status == pytest.ExitCode.INTERRUPTED
    assert re.search("unexpected skip.*absent_module", output)


def test_an_unknown_requirement_is_an_error(tmp_path):
    source = "import pytest\n@pytest.mark.requires('rot')\ndef test_a(): pass"
    status, _, output = run_pytest(tmp_path, source)
    assert status == pytest.ExitCode.USAGE_ERROR
    assert "unknown requirements ['rot']" in output


@pytest.mark.parametrize(
    "build, expected_names",
    [
        ("build", {"default", "release_only", "single_threaded"}),
        ("build/asan", {"default", "single_threaded"}),
        ("build/tsan", {"default"}),
    ],
)
def test_markers_select_the_tests_of_a_build(tmp_path, build, expected_names):
    _, outcomes, _ = run_pytest(tmp_path, MARKED_TESTS, HWPERF_BUILD=build)
    assert outcomes == dict.fromkeys(expected_names, "PASSED")


@pytest.mark.parametrize("strict_value, expected_status", [("0", 0), ("1", 1)])
def test_a_skipped_unit_test_fails_in_strict_mode(root, strict_value, expected_status):
    """The fake kernel denies perf_event_open to a process without CAP_SYS_ADMIN."""
    command = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-all", "env"]
    command += [f"LD_PRELOAD={BUILD}/tests/fakes/paranoid/libparanoid_kernel.so"]
    command += [f"HWPERF_STRICT_SKIPS={strict_value}", BUILD / "tests/unit/unit_tests"]
    command += ["--gtest_brief=1", "--gtest_filter=CountingRegion*"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == expected_status, result.stdout
    assert "needs permission for perf_event_open" in result.stdout
    assert "[  PASSED  ] 0 tests" in result.stdout
