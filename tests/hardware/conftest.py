"""Each test runs on the machine's PMU, and again with page faults in place of hardware events."""

import dataclasses
import json
import platform
from pathlib import Path

import pytest

from support.exporter import run_binary
from support.loads import LAST_CPU
from support.requirements import require

REPORT = pytest.StashKey[dict]()


@dataclasses.dataclass
class Pmu:
    """What the tests count, and the report that they add to."""

    is_simulated: bool
    report_lines: list = dataclasses.field(default_factory=list)

    def get_event_spec(self, event):
        """The value of --event that exports `event`."""
        if not self.is_simulated:
            return event
        return f"{event}={'minor-faults' if event == 'llc_misses' else 'page-faults'}"

    def get_default_flags(self):
        if not self.is_simulated:
            return []
        events = [self.get_event_spec(event) for event in ("instructions", "llc_misses")]
        return ["--no-collector.llc", f"--event={','.join(events)},context_switches"]

    def get_walk_arguments(self, pattern, relative_length):
        """For the load memory_walk. Returns them, and the number of misses that they cause."""
        if self.is_simulated:
            fault_count = 5000 * relative_length
            return [pattern, 1 << 16, 1000, fault_count], fault_count
        line_count = 10_000_000 * relative_length
        return [pattern, max(4 * read_largest_cache_bytes(), 256 << 20), line_count, 0], line_count

    def add_section(self, title, lines):
        self.report_lines += ["", f"## {title}", *lines]

    def require_event(self, event):
        """Skips the test if perf cannot count `event` on this PMU."""
        if event == "llc_misses" and not self.is_simulated:
            require("llc_event")


def read_largest_cache_bytes():
    files = Path(f"/sys/devices/system/cpu/cpu{LAST_CPU}/cache").glob("index*/size")
    return max((int(file.read_text().strip("K\n")) << 10 for file in files), default=0)


@pytest.fixture(scope="session", params=["hardware", "simulated"])
def pmu(request):
    require("root")
    pmu = Pmu(is_simulated=request.param == "simulated")
    if not pmu.is_simulated:
        require("hardware_pmu")
    pmu.report_lines.append(f"{run_binary('--version').stdout.strip()}; {platform.platform()}")
    doctor = run_binary("doctor", "--json", "--no-collector.accelerator", *pmu.get_default_flags())
    pmu.add_section(
        "doctor",
        [
            f"{row['state']:8}{row['section']}: {row['subject']}: {row['detail']}"
            for row in json.loads(doctor.stdout)["findings"]
        ],
    )
    request.config.stash.setdefault(REPORT, {})[request.param] = pmu.report_lines
    return pmu


def pytest_terminal_summary(terminalreporter, config):
    """Prints the simulation's report only with --verbose."""
    for name, lines in config.stash.get(REPORT, {}).items():
        if name == "hardware" or config.getoption("verbose") > 0:
            terminalreporter.section(f"{name} PMU report: attach this to a bug")
            terminalreporter.write_line("\n".join(lines))
