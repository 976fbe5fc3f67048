"""A pytest plugin that selects the tests for a build, and enforces the skip policy."""

import os

import pytest

from support.exporter import BUILD, SANITIZED
from support.requirements import REQUIREMENTS, ExpectedSkip, require

MARKERS = (
    "requires(*names): skip unless the machine meets these requirements of support/requirements.py",
    "release_only: deselect in the ASan and TSan builds",
    "single_threaded: deselect in the TSan build",
)
STRICT_VARIABLE = "HWPERF_STRICT_SKIPS"


def pytest_configure(config):
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


def get_requirement_names(item):
    return [name for marker in item.iter_markers("requires") for name in marker.args]


def is_selected(item):
    if SANITIZED and item.get_closest_marker("release_only"):
        return False
    return not (BUILD.name == "tsan" and item.get_closest_marker("single_threaded"))


def pytest_collection_modifyitems(config, items):
    for item in items:
        if unknown_names := set(get_requirement_names(item)) - REQUIREMENTS.keys():
            raise pytest.UsageError(f"{item.nodeid}: unknown requirements {sorted(unknown_names)}")
    config.hook.pytest_deselected(items=[item for item in items if not is_selected(item)])
    items[:] = filter(is_selected, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    require(*get_requirement_names(item))


def fail_if_skipped(report):
    """pytest reports an expected failure (xfail) as skipped too."""
    if report.skipped and os.environ.get(STRICT_VARIABLE) == "1":
        reason = vars(report).pop("wasxfail") if hasattr(report, "wasxfail") else report.longrepr[2]
        report.outcome = "failed"
        report.longrepr = f"unexpected skip with {STRICT_VARIABLE}=1: {reason}"


# tryfirst makes this the outermost wrapper, so it sees the outcome that xfail has set.
@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not (call.excinfo and call.excinfo.errisinstance(ExpectedSkip)):
        fail_if_skipped(report)
    elif report.skipped:
        # The summary names the test, and not the function that checked the requirement.
        report.longrepr = (str(item.path), item.location[1] + 1, call.excinfo.value.msg)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    fail_if_skipped((yield).get_result())
